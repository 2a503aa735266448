#include "tools/kube/leader/reporter.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "schema/base/scalars.h"
#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr std::chrono::milliseconds kReportPeriod(200);
// Other pods come and go, and change the counts in a waiting pod's message without changing the pod.
constexpr std::chrono::minutes kMessageRefresh(1);
// An API server forgets an event after an hour.
constexpr std::chrono::minutes kEventRefresh(30);

Json StatusPatch(const std::string& resource_version, const Standing& shown, const Standing& standing) {
  Json patch;
  // Otherwise a late patch could mark a pod that is bound by then as unscheduled.
  patch["metadata"]["resourceVersion"] = resource_version;
  patch["status"]["nominatedNodeName"] = standing.nominated_node.empty() ? Json() : Json(standing.nominated_node);
  if (standing.reason.empty()) return patch;
  Json& condition = patch["status"]["conditions"].Append(Json::Object());
  condition["type"] = "PodScheduled";
  condition["status"] = "False";
  condition["reason"] = standing.reason;
  condition["message"] = standing.message;
  if (shown.reason.empty()) condition["lastTransitionTime"] = schema::FormatTimestamp(absl::ToUnixSeconds(absl::Now()));
  return patch;
}

}  // namespace

Reporter::Reporter(Context& context, Inbox& inbox, Pacer& pacer, Events& events, const Quarantine& quarantine,
                   Dispatcher& dispatcher)
    : context_(context),
      inbox_(inbox),
      events_(events),
      quarantine_(quarantine),
      dispatcher_(dispatcher),
      status_writers_(context, pacer, 4) {}

void Reporter::Observe(const Change& pod) {
  const Name name = NameIn(pod.ref);
  if (!pod.standing) {
    waiting_.erase(name);
    return;
  }
  Waiting& waiting = waiting_[name];
  if (waiting.uid != pod.uid) waiting = {.pod = pod.ref, .uid = pod.uid};
  waiting.resource_version = pod.resource_version;
  waiting.shown = *pod.standing;
  waiting.refusal = pod.refusal;
  waiting.claims = pod.pod.claims;
  waiting.patched = false;
  stale_.insert(name);
}

void Reporter::FollowFeed(Instant now) {
  const absl::StatusOr<ChangeList> list = context_.scheduler.Changes(commit_);
  commit_ = list.ok() ? list->commit : context_.scheduler.info().commit_number;
  bool all = !list.ok() || now - all_refreshed_at_ >= kMessageRefresh;
  for (size_t i = 0; !all && i < list->changes.size(); ++i) {
    const ObjectRef& object = list->changes[i].object;
    // A node, a volume or a gang may be why any of them waits.
    all = object.kind != "Pod";
    stale_.emplace(object.namespace_name, object.name);
  }
  if (!all) return;
  all_refreshed_at_ = now;
  for (const auto& [name, waiting] : waiting_) stale_.insert(name);
}

void Reporter::Refresh(Waiting& waiting, Instant now) {
  const absl::StatusOr<PodStatus> status = context_.scheduler.GetPodStatus(waiting.pod);
  if (status.ok() && status->state == PodState::kUnschedulable && status->nominated_node.empty()) {
    dispatcher_.FreeClaims(waiting.pod, waiting.uid, waiting.claims);
  }
  const Standing standing = StandingOf(waiting, status);
  if (standing != waiting.shown && !waiting.patched) Patch(waiting, standing);
  if (standing.message.empty() || standing.reason == "SchedulingGated") return;
  if (standing.message == waiting.announced && now - waiting.announced_at < kEventRefresh) return;
  waiting.announced = standing.message;
  waiting.announced_at = now;
  events_.FailedScheduling({waiting.pod, waiting.uid}, standing.message);
}

void Reporter::Report() {
  const Instant began = Clock::now();
  owed_ = began < not_before_;
  if (waiting_.empty()) {
    stale_.clear();
    commit_ = context_.scheduler.info().commit_number;
  }
  if (owed_ || waiting_.empty()) return;
  FollowFeed(began);
  for (const Name& name : std::exchange(stale_, {})) {
    if (const auto found = waiting_.find(name); found != waiting_.end()) Refresh(found->second, began);
  }
  // However many pods wait, this takes at most a tenth of the time.
  not_before_ = began + std::max<Duration>(kReportPeriod, 10 * (Clock::now() - began));
}

// What the pod's status should say. Until the pod has been tried, that is what it says now.
Standing Reporter::StandingOf(const Waiting& waiting, const absl::StatusOr<PodStatus>& status) const {
  if (!waiting.refusal.empty()) return {"SchedulerError", waiting.refusal};
  if (!status.ok() || !status->node.empty()) return waiting.shown;
  if (status->message.empty()) return {waiting.shown.reason, waiting.shown.message, status->nominated_node};
  const std::string excuse = status->reason == "Unschedulable" ? quarantine_.Excuse() : "";
  return {status->reason, status->message + excuse, status->nominated_node};
}

void Reporter::Patch(Waiting& waiting, const Standing& standing) {
  waiting.patched = true;
  status_writers_.Submit([this, pod = waiting.pod,
                          patch = StatusPatch(waiting.resource_version, waiting.shown, standing)](Client& client) {
    const Response response = client.Write("PATCH", CorePath("pods", pod) + "/status", patch);
    if (response.ok() || response.code == 404 || response.code == 409) return;
    if (response.rejected()) {
      context_.log(LogLevel::kWarning,
                   Cat("cannot write the status of ", pod.namespace_name, "/", pod.name, ": ", response.Describe()));
      return;
    }
    inbox_.Post([this, pod] {
      const auto found = waiting_.find({pod.namespace_name, pod.name});
      if (found != waiting_.end()) found->second.patched = false;
      stale_.emplace(pod.namespace_name, pod.name);
      not_before_ = std::max(not_before_, Clock::now() + std::chrono::seconds(2));
    });
  });
}

}  // namespace berth::kube
