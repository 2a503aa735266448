// Making a core from stored records.
#pragma once

#include "engine/core/core.h"
#include "storage/store.h"

namespace berth {

// The settings that a store has, if it has been written to.
absl::StatusOr<std::optional<Settings>> ReadSettings(const storage::Reader& store);

// An empty core that reads manifests from `store`, and has stand-ins for the plugins and extenders of its host. It can
// check and change the records, but must not schedule.
absl::StatusOr<core::Core::Scoped> MakeCaretaker(const storage::Reader& store, const Settings& settings);
// The same, with all of the store's records loaded.
absl::StatusOr<core::Core::Scoped> LoadCaretaker(const storage::Reader& store);

}  // namespace berth
