// Writes the events that kube-scheduler would.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/kube/leader/workers.h"

namespace berth::kube {

class Events {
 public:
  struct Pod {
    ObjectRef ref;
    std::string uid;
  };
  struct Bind {
    Pod pod;
    std::string node;
  };

  // Of binds older than this, an API server may have forgotten the event.
  static constexpr std::chrono::minutes kMemory{30};

  explicit Events(Context& context);

  // However often it is called for a pod, and by whichever replica, the pod gets one such event.
  void Scheduled(const Bind& bind);
  // Calls Scheduled for those that have no such event, as when the last leader was killed.
  void CatchUp(std::vector<Bind> binds);
  void FailedScheduling(const Pod& pod, const std::string& message);
  // `preemptor_uid` is empty if there is no such pod.
  void Evicted(const Effect& evict, const std::string& preemptor_uid);

  // Lets what is waiting be written until `deadline`.
  void Drain(Instant deadline) { writers_.AwaitIdle(deadline); }

 private:
  struct Event {
    Pod pod;
    // Ends its name.
    uint64_t number;
    const char* type;
    const char* reason;
    const char* action;
    std::string note;
    Pod related;
    std::string time = MicroTimeNow();
  };

  uint64_t NextNumber();
  void Submit(Event event);
  void Write(Client& client, const Event& event);

  Context& context_;
  int64_t last_ns_ = 0;
  // Events have their own budget, as in kube-scheduler, so that they never delay a bind.
  Pacer pacer_;
  Workers writers_;
};

}  // namespace berth::kube
