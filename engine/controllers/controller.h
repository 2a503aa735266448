// A controller hears what changed, and its own timers; reads the state, which it cannot write; and answers with
// Actions. Each has a folder of its own, and a line in engine/core/features.cc.
#pragma once

#include <functional>
#include <map>

#include "engine/controllers/actions.h"

namespace berth::controllers {

using cluster::Pod;
using state::Changes;
using state::State;

// What a controller is made with, and where it signs up for more than changes.
struct Wiring {
  // The timer has been disarmed.
  using TimerHandler = std::function<void(const std::string& subject)>;
  // The effect is still open, and the controller closes it. The rest of the host's batch has been applied.
  using SettleHandler = std::function<void(EffectId id, bool done, const std::string& reason)>;

  // An object that a controller is about to make for `maker`. Of pods, `planned` are to come, this one included.
  struct Making {
    const StoredObject& maker;
    const schema::Manifest& manifest;
    size_t planned = 1;
    const Pod* replaces = nullptr;
  };

  absl::Status Admit(const Making& making) const { return admit_made ? admit_made(making) : absl::OkStatus(); }
  void OnTimer(const state::TimerKind& kind, TimerHandler handler) { timers.emplace(kind.name, std::move(handler)); }
  void OnSettled(fb::EffectType type, SettleHandler handler) { settlements.emplace(type, std::move(handler)); }

  const State& state;
  Actions& actions;
  intake::Admission& admission;
  intake::Deletion& deletion;
  std::map<std::string_view, TimerHandler> timers;
  std::map<fb::EffectType, SettleHandler> settlements;
  // Set by the controller of quotas.
  std::function<absl::Status(const Making&)> admit_made;
};

class Controller {
 public:
  explicit Controller(Wiring& wiring) : state_(wiring.state), actions_(wiring.actions) {}
  virtual ~Controller() = default;

  // Its work must be in proportion to `changes`. It is called again with what its own actions change, until nothing
  // does. Nothing but records survives a restart, so any member is only a cache.
  virtual void Reconcile(const Changes& changes) = 0;
  // Called before any controller reconciles, for writes that the others must hear of together with their cause.
  // `changes` grows with those writes.
  virtual void Prepare(const Changes& /*changes*/) {}

  // What is to be merged into the object's `status` when it is read; null if it is not this controller's.
  // A member that is null takes that field out. Call Actions::StatusChanged when it may change.
  virtual schema::Json StatusOf(const StoredObject& /*object*/) const { return {}; }
  // Adds a sentence for each thing that is wrong between the records that it looks after.
  virtual void Check(std::vector<std::string>& /*faults*/) const {}

 protected:
  const State& state_;
  Actions& actions_;
};

using Controllers = std::vector<std::unique_ptr<Controller>>;

// An entry of `status.conditions`.
inline schema::Json Condition(std::string_view type, bool holds, std::string_view reason,
                              std::string_view message = {}) {
  schema::Json condition = schema::Json::Object({{"type", type}, {"status", holds ? "True" : "False"}});
  if (!reason.empty()) condition["reason"] = reason;
  if (!message.empty()) condition["message"] = message;
  return condition;
}

}  // namespace berth::controllers
