// A store that begins as one commit of another, and keeps its own commits in memory.
#pragma once

#include <memory>

#include "storage/store.h"

namespace berth::storage {

// `base` is a snapshot of `owner`, which is kept open for as long as the overlay lasts.
// No record may be empty, and an overlay's snapshots cannot be copied.
std::unique_ptr<Store> NewOverlay(std::shared_ptr<const Store> owner, std::unique_ptr<Snapshot> base);

}  // namespace berth::storage
