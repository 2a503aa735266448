// Applied sets: objects that are delivered together, so that those which are no longer delivered can be pruned.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/intake/admission.h"
#include "engine/intake/deletion.h"

namespace berth::intake {

// What a batch does to its set. Objects are named by their manifest keys.
struct Delivery {
  std::string set;
  // With the digest of each as it was given.
  std::map<std::string, uint64_t> given;
  // No longer given, and still held by other sets or by a workload.
  std::vector<std::string> released;
  // Given again while they were terminating, and holding data that must not be lost with them.
  std::vector<std::string> reprieved;
  std::vector<ObjectRef> pruned;
  // Taken out of the batch by SetOptions::keep_edits.
  int left_alone = 0;
};

class AppliedSets {
 public:
  AppliedSets(state::Journal& journal, const Admission& admission, Deletion& deletion)
      : state_(journal.state()), journal_(journal), admission_(admission), deletion_(deletion) {}

  // Before admission. Changes only the batch, to which it adds the deletes that prune and replace.
  absl::StatusOr<Delivery> Plan(BatchContents& batch) const;
  // Before and after the batch's changes are made.
  void Begin(const Delivery& delivery);
  void Finish(const Delivery& delivery);

  // An object has gone. If a successor has taken its place, that is in the same sets.
  void AfterRemoval(const ObjectRef& ref);

 private:
  struct Membership {
    std::set<std::string> sets;
    uint64_t digest = 0;
  };

  static Membership Decode(const state::Note& note);
  // Of the object as a note has it, so that a note which an earlier release left behind claims no later object.
  std::optional<int64_t> IdentityOf(std::string_view key) const;
  Membership MembershipOf(std::string_view key) const;
  void Store(std::string_view key, const Membership& membership);
  bool IsLeaving(const ObjectRef& ref) const;
  absl::Status PlanUpdates(BatchContents& batch, Delivery& delivery) const;
  absl::Status PlanPruning(BatchContents& batch, Delivery& delivery) const;
  std::string WhyItMustStay(const ObjectRef& ref, const Delivery& delivery, const std::set<std::string>& going) const;

  const state::State& state_;
  state::Journal& journal_;
  const Admission& admission_;
  Deletion& deletion_;
};

}  // namespace berth::intake
