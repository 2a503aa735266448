#include "tools/kube/reporter.h"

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
constexpr size_t kMostWaitingEvents = 10'000;
constexpr size_t kLongestNote = 1024;

// Never in the middle of a character.
std::string Shorten(const std::string& text, size_t limit) {
  if (text.size() <= limit) return text;
  size_t end = limit - 4;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + " ...";
}

std::string EventName(const std::string& pod, int64_t nanoseconds) {
  const std::string stem = pod.substr(0, 230);
  return Cat(stem.substr(0, stem.find_last_not_of("-.") + 1), ".", absl::Hex(nanoseconds));
}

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

Reporter::Reporter(Context& context, Inbox& inbox, Pacer& pacer)
    : context_(context),
      inbox_(inbox),
      status_writers_(context, pacer, 4),
      event_pacer_(context.settings.qps, context.settings.burst),
      event_writers_(context, event_pacer_, 8) {}

void Reporter::Observe(const Change& pod) {
  const std::pair name(pod.ref.namespace_name, pod.ref.name);
  if (!pod.standing) {
    waiting_.erase(name);
    return;
  }
  Waiting& waiting = waiting_[name];
  if (waiting.uid != pod.uid) waiting = {.pod = pod.ref, .uid = pod.uid};
  waiting.resource_version = pod.resource_version;
  waiting.shown = *pod.standing;
  waiting.refusal = pod.refusal;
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
  const Standing standing = StandingOf(waiting);
  if (standing != waiting.shown && !waiting.patched) Patch(waiting, standing);
  if (standing.message.empty() || standing.reason == "SchedulingGated") return;
  if (standing.message == waiting.announced && now - waiting.announced_at < kEventRefresh) return;
  waiting.announced = standing.message;
  waiting.announced_at = now;
  Announce(waiting.pod, waiting.uid, {"Warning", "FailedScheduling", "Scheduling", standing.message});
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
Standing Reporter::StandingOf(const Waiting& waiting) const {
  if (!waiting.refusal.empty()) return {"SchedulerError", waiting.refusal};
  const absl::StatusOr<PodStatus> status = context_.scheduler.GetPodStatus(waiting.pod);
  if (!status.ok() || !status->node.empty()) return waiting.shown;
  if (status->message.empty()) return {waiting.shown.reason, waiting.shown.message, status->nominated_node};
  return {status->reason, status->message, status->nominated_node};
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

void Reporter::Scheduled(const Effect& bind) {
  Announce(bind.pod, bind.uid,
           {"Normal", "Scheduled", "Binding",
            Cat("Successfully assigned ", bind.pod.namespace_name, "/", bind.pod.name, " to ", bind.node)});
}

void Reporter::Evicted(const Effect& evict) {
  if (evict.reason == EvictReason::kPreempted) {
    Announce(evict.pod, evict.uid,
             {"Normal", "Preempted", "Preempting", "Preempted by a higher priority pod on node " + evict.node});
  } else {
    Announce(evict.pod, evict.uid, {"Warning", "Evicted", "Evicting", Cat("Evicted: ", NameOf(evict.reason))});
  }
}

void Reporter::Drain(Instant deadline) {
  status_writers_.AwaitIdle(deadline);
  event_writers_.AwaitIdle(deadline);
}

void Reporter::Announce(const ObjectRef& pod, const std::string& uid, const Event& event) {
  if (event_writers_.waiting() >= kMostWaitingEvents) {
    ++context_.dropped_events;
    return;
  }
  last_event_ns_ = std::max(last_event_ns_ + 1, absl::GetCurrentTimeNanos());
  Json body;
  body["apiVersion"] = "events.k8s.io/v1";
  body["kind"] = "Event";
  body["metadata"]["name"] = EventName(pod.name, last_event_ns_);
  body["eventTime"] = MicroTimeNow();
  body["reportingController"] = "berth";
  body["reportingInstance"] = context_.identity;
  body["type"] = event.type;
  body["reason"] = event.reason;
  body["action"] = event.action;
  body["note"] = Shorten(event.note, kLongestNote);
  body["regarding"] = Json::Object(
      {{"apiVersion", "v1"}, {"kind", "Pod"}, {"namespace", pod.namespace_name}, {"name", pod.name}, {"uid", uid}});
  event_writers_.Submit(
      [this, body = std::move(body),
       path = Cat("/apis/events.k8s.io/v1/namespaces/", http::Escape(pod.namespace_name), "/events")](Client& client) {
        const Response response = client.Write("POST", path, body);
        if (!response.ok() && context_.dropped_events++ == 0) {
          context_.log(LogLevel::kWarning, "cannot write an event; more are only counted: " + response.Describe());
        }
      });
}

}  // namespace berth::kube
