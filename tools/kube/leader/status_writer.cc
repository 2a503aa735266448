#include "tools/kube/leader/status_writer.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "schema/base/scalars.h"
#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr std::chrono::seconds kStatusPeriod(1);

// Whether `shown` says the same as `wanted`, the times of its conditions aside.
bool SaysTheSame(const Json& shown, const Json& wanted) {
  for (const auto& [key, value] : wanted.members()) {
    if (!SaysTheSame(shown.At(key), value)) return false;
  }
  for (const auto& [key, value] : shown.members()) {
    if (key != "lastTransitionTime" && wanted.At(key).is_null() && !SaysTheSame(value, {})) return false;
  }
  return shown.text() == wanted.text() && std::ranges::equal(shown.items(), wanted.items(), SaysTheSame);
}

void UndateConditions(Json& status) {
  if (status.At("conditions").is_null()) return;
  for (Json& condition : status["conditions"].items()) condition.Erase("lastTransitionTime");
}

// An API server demands a time and a message of each.
void CompleteConditions(const Json& shown, Json& status) {
  if (status.At("conditions").is_null()) return;
  for (Json& condition : status["conditions"].items()) {
    if (condition.At("message").is_null()) condition["message"] = "";
    std::string since = schema::FormatTimestamp(absl::ToUnixSeconds(absl::Now()));
    for (const Json& before : shown.At("conditions").items()) {
      const auto same = [&](const char* key) { return before.At(key).text() == condition.At(key).text(); };
      const std::string& time = before.At("lastTransitionTime").text();
      if (same("type") && same("status") && !time.empty()) since = time;
    }
    condition["lastTransitionTime"] = since;
  }
}

// It fails with 409 if another has written meanwhile, who may be the object's own controller.
Json ReplaceStatus(const std::string& resource_version, const Json& status) {
  Json patch;
  patch.Append(Json::Object({{"op", "replace"}, {"path", "/metadata/resourceVersion"}, {"value", resource_version}}));
  patch.Append(Json::Object({{"op", "add"}, {"path", "/status"}, {"value", status}}));
  return patch;
}

}  // namespace

StatusWriter::StatusWriter(Context& context, Inbox& inbox, Pacer& pacer)
    : context_(context), inbox_(inbox), writers_(context, pacer, 2) {}

void StatusWriter::Observe(const Change& change) {
  if (change.ref.kind == "Pod") return ObservePod(change);
  if (change.shown == nullptr || !change.refusal.empty()) {
    subjects_.erase(change.ref);
    return;
  }
  Subject& subject = subjects_[change.ref];
  if (subject.uid != change.uid) subject = {.uid = change.uid};
  subject.resource_version = change.resource_version;
  subject.shown = change.shown;
  stale_.insert(change.ref);
}

void StatusWriter::ObservePod(const Change& pod) {
  const bool member = pod.pod.ours && !pod.pod.group.empty();
  if (!member && group_of_.empty()) return;
  if (const auto before = group_of_.extract(NameIn(pod.ref)); before && --members_[before.mapped()] == 0) {
    members_.erase(before.mapped());
  }
  if (member) ++members_[group_of_[NameIn(pod.ref)] = {pod.ref.namespace_name, pod.pod.group}];
}

// A group whose pods are another scheduler's is that scheduler's to report on.
bool StatusWriter::IsOurs(const ObjectRef& ref, const Subject& subject) const {
  return !ref.kind.starts_with("PodGroup.") || subject.shown->written_by_berth || members_.contains(NameIn(ref));
}

void StatusWriter::Write() {
  const Instant began = Clock::now();
  owed_ = !subjects_.empty() && began < not_before_;
  if (owed_) return;
  if (subjects_.empty()) {
    stale_.clear();
    commit_ = context_.scheduler.info().commit_number;
    return;
  }
  if (const absl::StatusOr<ChangeList> list = context_.scheduler.Changes(commit_); list.ok()) {
    commit_ = list->commit;
    for (const berth::Change& change : list->changes) {
      if (subjects_.contains(change.object)) stale_.insert(change.object);
    }
  } else {
    commit_ = context_.scheduler.info().commit_number;
    for (const auto& [ref, subject] : subjects_) stale_.insert(ref);
  }
  for (const ObjectRef& ref : std::exchange(stale_, {})) {
    if (const auto found = subjects_.find(ref); found != subjects_.end()) Refresh(ref, found->second);
  }
  // However many there are, this takes at most a tenth of the time.
  not_before_ = began + std::max<Duration>(kStatusPeriod, 10 * (Clock::now() - began));
}

void StatusWriter::Refresh(const ObjectRef& ref, Subject& subject) {
  if (subject.writing || !IsOurs(ref, subject)) return;
  const absl::StatusOr<Object> stored = context_.scheduler.Get(ref);
  Json status = stored.ok() ? Json::Parse(stored->json).value_or(Json()).At("status") : Json();
  if (status.members().empty()) return;
  UndateConditions(status);
  const std::string before = std::exchange(subject.written, status.ToJson());
  if (before == subject.written || (before.empty() && SaysTheSame(subject.shown->status, status))) return;

  CompleteConditions(subject.shown->status, status);
  subject.writing = true;
  writers_.Submit([this, ref, path = subject.shown->path + "/status",
                   patch = ReplaceStatus(subject.resource_version, status)](Client& client) {
    inbox_.Post([this, ref, response = client.Write("PATCH", path, patch)] { Finish(ref, response); });
  });
}

void StatusWriter::Finish(const ObjectRef& ref, const Response& response) {
  const auto found = subjects_.find(ref);
  if (found == subjects_.end()) return;
  found->second.writing = false;
  stale_.insert(ref);
  if (response.ok()) return;
  if (response.code == 409 || !response.rejected()) {
    found->second.written.clear();
  } else if (complained_of_.insert(ref.kind).second) {
    context_.log(LogLevel::kWarning,
                 Cat("cannot write the status of ", ref.kind, " ", FullName(ref), ": ", response.Describe()));
  }
}

}  // namespace berth::kube
