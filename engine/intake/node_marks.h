// The cordons and taints that are set by calls. Each remembers who holds it, and lasts until they have all lifted it.
#pragma once

#include "engine/api/batch_contents.h"

namespace berth::intake {

// In both, `by` has been filled in.
void ChangeCordon(bool unschedulable, std::string_view by, fb::NodeT& node);
// After an error, `node` is as it was.
absl::Status ChangeTaints(const BatchContents::Taint& change, fb::NodeT& node);

// For a node that has been read from a manifest. A held taint takes the place of one with its key and effect.
void KeepHeldTaints(const fb::Node& old, fb::NodeT& node);

}  // namespace berth::intake
