// Checks stored records before they are replayed, so that replay can trust what it is given.
#pragma once

#include <unordered_map>

#include "engine/state/state.h"

namespace berth::state {

class Verifier {
 public:
  // Records come family by family. DataLoss: it is malformed, or refers to something that is not in `state`.
  absl::Status Check(const State& state, Family family, std::string_view key, std::string_view value);

 private:
  // False if another pod has it.
  bool ClaimArrival(uint64_t arrival);

  // The set of arrival numbers seen, as words of 64 bits.
  std::unordered_map<uint64_t, uint64_t> arrivals_;
};

// Null if it is malformed.
const fb::History* ReadHistoryRecord(std::string_view value);

}  // namespace berth::state
