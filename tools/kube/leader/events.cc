#include "tools/kube/leader/events.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <unordered_set>

#include "schema/base/scalars.h"
#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr size_t kMostWaitingEvents = 10'000;
constexpr size_t kLongestNote = 1024;
// With the backoff between them, about half a minute.
constexpr int kEventTries = 9;

// Never in the middle of a character.
std::string Shorten(const std::string& text, size_t limit) {
  if (text.size() <= limit) return text;
  size_t end = limit - 4;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return text.substr(0, end) + " ...";
}

std::string EventName(const std::string& pod, uint64_t number) {
  const std::string stem = pod.substr(0, 230);
  return Cat(stem.substr(0, stem.find_last_not_of("-.") + 1), ".", absl::Hex(number));
}

Json ReferenceTo(const Events::Pod& pod) {
  return Json::Object({{"apiVersion", "v1"},
                       {"kind", "Pod"},
                       {"namespace", pod.ref.namespace_name},
                       {"name", pod.ref.name},
                       {"uid", pod.uid}});
}

// By any scheduler, since another may have had our name until now.
absl::StatusOr<std::unordered_set<std::string>> UidsSaidToBeScheduled(Client& client) {
  std::unordered_set<std::string> uids;
  std::string next;
  do {
    const Response response = client.Get(Cat("/apis/events.k8s.io/v1/events?fieldSelector=reason%3DScheduled&limit=500",
                                             next.empty() ? "" : "&continue=", http::Escape(next)));
    if (!response.ok()) return absl::UnavailableError(response.Describe());
    const Json page = response.json();
    for (const Json& event : page.At("items").items()) uids.insert(event.At("regarding").At("uid").text());
    next = page.At("metadata").At("continue").text();
  } while (!next.empty());
  return uids;
}

}  // namespace

Events::Events(Context& context)
    : context_(context), pacer_(context.settings.qps, context.settings.burst), writers_(context, pacer_, 8) {}

// A pod is bound only once, so its UID names the event, and the API server refuses a second.
void Events::Scheduled(const Bind& bind) {
  Submit({bind.pod, schema::StableHash(bind.pod.uid), "Normal", "Scheduled", "Binding",
          Cat("Successfully assigned ", bind.pod.ref.namespace_name, "/", bind.pod.ref.name, " to ", bind.node)});
}

void Events::CatchUp(std::vector<Bind> binds) {
  if (binds.empty()) return;
  writers_.Submit([this, binds = std::move(binds)](Client& client) {
    auto announced = UidsSaidToBeScheduled(client);
    Backoff backoff;
    for (int tries = 1; !announced.ok() && tries < kEventTries; ++tries) {
      if (!SleepUntil(Clock::now() + backoff.Next(), client.stop())) return;
      announced = UidsSaidToBeScheduled(client);
    }
    if (!announced.ok()) {
      return context_.log(LogLevel::kWarning, Cat("cannot look for missing events: ", announced.status().message()));
    }
    for (const Bind& bind : binds) {
      if (!announced->contains(bind.pod.uid)) Scheduled(bind);
    }
  });
}

void Events::FailedScheduling(const Pod& pod, const std::string& message) {
  Submit({pod, NextNumber(), "Warning", "FailedScheduling", "Scheduling", message});
}

void Events::Evicted(const Effect& evict, const std::string& preemptor_uid) {
  const Pod victim{evict.pod, evict.uid};
  if (evict.reason != EvictReason::kPreempted) {
    return Submit({victim, NextNumber(), "Warning", "Evicted", "Evicting", Cat("Evicted: ", NameOf(evict.reason))});
  }
  const std::string by = preemptor_uid.empty() ? "a higher priority pod" : "pod " + preemptor_uid;
  Submit({victim,
          NextNumber(),
          "Normal",
          "Preempted",
          "Preempting",
          Cat("Preempted by ", by, " on node ", evict.node),
          {evict.preemptor, preemptor_uid}});
}

uint64_t Events::NextNumber() { return last_ns_ = std::max(last_ns_ + 1, absl::GetCurrentTimeNanos()); }

void Events::Submit(Event event) {
  if (writers_.waiting() >= kMostWaitingEvents) {
    ++context_.dropped_events;
    return;
  }
  writers_.Submit([this, event = std::move(event)](Client& client) { Write(client, event); });
}

void Events::Write(Client& client, const Event& event) {
  Json body = Json::Object({{"apiVersion", "events.k8s.io/v1"},
                            {"kind", "Event"},
                            {"eventTime", event.time},
                            {"reportingController", "berth"},
                            {"reportingInstance", context_.identity},
                            {"type", event.type},
                            {"reason", event.reason},
                            {"action", event.action},
                            {"note", Shorten(event.note, kLongestNote)}});
  body["metadata"]["name"] = EventName(event.pod.ref.name, event.number);
  body["regarding"] = ReferenceTo(event.pod);
  if (!event.related.uid.empty()) body["related"] = ReferenceTo(event.related);

  const std::string path =
      Cat("/apis/events.k8s.io/v1/namespaces/", http::Escape(event.pod.ref.namespace_name), "/events");
  Backoff backoff;
  for (int tries = 1;; ++tries) {
    const Response response = client.Write("POST", path, body);
    if (response.ok() || response.code == 409) return;
    if (!response.rejected() && tries < kEventTries && SleepUntil(Clock::now() + backoff.Next(), client.stop()))
      continue;
    if (context_.dropped_events++ == 0 && !client.stop().stop_requested()) {
      context_.log(LogLevel::kWarning, "cannot write an event; more are only counted: " + response.Describe());
    }
    return;
  }
}

}  // namespace berth::kube
