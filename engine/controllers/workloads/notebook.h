// What is noted about one workload, and its timers: each under "workload/Kind/namespace/name/uid/field".
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <vector>

#include "engine/controllers/controller.h"

namespace berth::workloads {

using controllers::Actions;
using state::Clock;
using state::State;

inline constexpr state::NoteTable<int64_t> kWorkloadNotes{{"workload"}};
// Has the workload reviewed. Timers on the hold clock have this topic too.
inline constexpr state::TimerKind kWorkloadTimer{{"workload"}, Clock::kRetry};

// The workload's key, from the subject of one of its notes or timers.
std::string_view WorkloadOf(std::string_view subject);
// The UIDs that have notes under this key: the workload's, and those of deleted ones whose pods have yet to go.
std::vector<std::string> NotedUids(const State& state, std::string_view key);

// Field names are stored. A field that is zero or empty has no record.
class NoteReader {
 public:
  // `key` is "Kind/namespace/name".
  NoteReader(const State& state, std::string_view key, std::string_view uid)
      : state_(state), prefix_(Cat(key, "/", uid, "/")) {}

  int64_t Get(std::string_view field) const;
  // Valid until the field is next set.
  std::string_view Text(std::string_view field) const;
  bool IsArmed(std::string_view field) const;
  // Visits the fields that are `stem` and then a number.
  void ForEach(std::string_view stem, absl::FunctionRef<void(int64_t number, int64_t value)> visit) const;

 protected:
  std::string SubjectOf(std::string_view field) const { return Cat(prefix_, field); }
  const State& state() const { return state_; }

 private:
  const State& state_;
  std::string prefix_;
};

// What is so already writes nothing.
class Notebook : public NoteReader {
 public:
  Notebook(const State& state, Actions& actions, std::string_view key, std::string_view uid)
      : NoteReader(state, key, uid), actions_(actions) {}

  void Set(std::string_view field, int64_t value);
  void Add(std::string_view field, int64_t amount) { Set(field, Get(field) + amount); }
  void SetText(std::string_view field, std::string_view text);
  void Arm(std::string_view field, Clock clock, int64_t delay_ms);
  void ArmForNextCommit(std::string_view field) { actions_.ContinueInNextCommit(kWorkloadTimer, SubjectOf(field)); }
  void Disarm(std::string_view field) { actions_.CancelTimer(kWorkloadTimer, SubjectOf(field)); }
  // Deletes every note and timer.
  void Clear();

 private:
  Actions& actions_;
};

// The fields that more than one file uses.

// HashOfTemplate of the workload's template. Never zero, once the workload has been seen.
inline constexpr std::string_view kTemplateHash = "revision";
// The sequence when the template last changed. A pod that others made is outdated if it arrived by then.
inline constexpr std::string_view kRevisedAt = "revised-at";
// The hash of the template that those outdated pods count as made from.
inline constexpr std::string_view kAdoptedHash = "adopted-revision";
// kRevisedAt plus one, unless a build that keeps no sizes of replica sets has changed the template since.
inline constexpr std::string_view kSizedAt = "sized-at";
// 1 if a Deployment has had pods of a ReplicaSet that is not stored, which it knows only by the set's name.
inline constexpr std::string_view kAdoptedByName = "adopted-by-name";
// How many of its pods had failed when it last looked; how many backoffs it has had in a row; and their timer.
inline constexpr std::string_view kFailuresMet = "failures-met";
inline constexpr std::string_view kBackoffs = "backoffs";
inline constexpr std::string_view kRetry = "retry";

}  // namespace berth::workloads
