// One object's manifest while a batch's small changes edit it.
#pragma once

#include <optional>
#include <set>
#include <string>

#include "engine/api/batch_contents.h"
#include "engine/state/state.h"

namespace berth::edits {

class Draft {
 public:
  // `ref` is canonical. `given` is what the batch has applied under that name; without it, the stored object is edited.
  static absl::StatusOr<Draft> Of(const state::State& state, const ObjectRef& ref, const schema::Manifest* given);

  absl::Status Merge(const schema::Json& patch);
  absl::Status Edit(const BatchContents::Label& label);
  absl::Status Edit(const BatchContents::Rollout& rollout);

  // Validates the result. Nothing if applying it would change nothing.
  absl::StatusOr<std::optional<schema::Manifest>> Finish();

 private:
  Draft(const state::State& state, ObjectRef ref, bool stored)
      : state_(&state), ref_(std::move(ref)), stored_(stored) {}

  absl::StatusOr<schema::Manifest> Read(schema::Json json, bool leniently) const;
  void KeepLaterNews(fb::ObjectT& object) const;
  void KeepReports(fb::PodT& pod) const;

  const state::State* state_;
  ObjectRef ref_;
  bool stored_;
  std::string original_;
  schema::Json json_;
  // The fields of the second level that patches have named, such as "status.phase".
  std::set<std::string> patched_;
};

// InvalidArgument unless it is one mapping within the limits.
absl::StatusOr<schema::Json> ParsePatch(std::string_view text);

}  // namespace berth::edits
