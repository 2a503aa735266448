// Checking, backing up, restoring, repairing and upgrading a store. All but the last work without the scheduler's lock,
// on a snapshot or on a store that no scheduler has.
#include <random>

#include "engine/runtime/recovery.h"
#include "engine/runtime/runtime.h"
#include "schema/json/json.h"
#include "storage/repair/salvage.h"
#include "storage/rocks/open.h"

namespace berth {
namespace {

// By key.
struct ManifestFaults {
  std::vector<std::string> missing;
  // Malformed, or without an object.
  std::vector<std::string> stray;
};

absl::StatusOr<ManifestFaults> CompareManifests(const core::Core& core, const storage::Reader& store) {
  const std::vector<std::string> expected = core.reporter().ManifestKeys();
  auto next = expected.begin();
  ManifestFaults faults;
  BERTH_RETURN_IF_ERROR(store.Scan(Family::kManifests, "", [&](std::string_view key, std::string_view value) {
    for (; next != expected.end() && *next < key; ++next) faults.missing.push_back(*next);
    if (next != expected.end() && *next == key && schema::Json::Parse(value).ok()) {
      ++next;
    } else {
      faults.stray.emplace_back(key);
    }
    return absl::OkStatus();
  }));
  faults.missing.insert(faults.missing.end(), next, expected.end());
  return faults;
}

absl::StatusOr<std::vector<std::string>> FaultsOf(const storage::Snapshot& snapshot) {
  BERTH_RETURN_IF_ERROR(snapshot.Verify());
  BERTH_ASSIGN_OR_RETURN(const core::Core::Scoped core, LoadCaretaker(snapshot));
  std::vector<std::string> faults = core->reporter().BrokenInvariants();
  BERTH_ASSIGN_OR_RETURN(const ManifestFaults manifests, CompareManifests(*core, snapshot));
  for (const std::string& key : manifests.missing) faults.push_back(key + " has no readable manifest");
  for (const std::string& key : manifests.stray)
    faults.push_back(Cat("the manifest ", key, " is malformed or has no object"));
  return faults;
}

// The store that was lost, or another restore of the same backup, has used ids that this one cannot know of. No store
// makes an effect every microsecond, so the clock is past them all; where it is wrong, a long random jump is.
absl::Status CopyAsNewEpoch(const storage::Store& store, core::Core& core, const std::string& directory,
                            uint32_t after_epoch = 0) {
  if (std::max(after_epoch, core.reporter().header().epoch) == UINT32_MAX)
    return absl::InvalidArgumentError(Cat("there is no epoch after ", UINT32_MAX));
  std::random_device random;
  const auto microseconds = static_cast<uint64_t>(std::clamp<int64_t>(WallMs(Time::Now()), 0, int64_t{1} << 43)) * 1000;
  core.BeginEpoch({microseconds, uint64_t{random()} << 32 | random(), after_epoch});
  BERTH_ASSIGN_OR_RETURN(const auto snapshot, store.TakeSnapshot());
  return snapshot->CopyTo(directory, core.ready().records, storage::CopyKind::kStore);
}

absl::StatusOr<core::Header> ReadHeader(const storage::Reader& store) {
  BERTH_ASSIGN_OR_RETURN(const core::Core::Scoped core, MakeCaretaker(store, Settings()));
  BERTH_RETURN_IF_ERROR(store.Scan(Family::kDefault, kHeaderKey, [&](std::string_view key, std::string_view value) {
    return core->Load(Family::kDefault, key, value);
  }));
  return core->reporter().header();
}

// Replacing destroys the old backup, so it must not be done from a store that was made anew after the real one was
// lost, nor from an old primary once the standby has taken over.
absl::Status CheckIsEarlierBackup(const storage::Reader& backup, const storage::Reader& store,
                                  const std::string& directory, storage::CopyKind kind) {
  BERTH_ASSIGN_OR_RETURN(const core::Header theirs, ReadHeader(backup));
  BERTH_ASSIGN_OR_RETURN(const core::Header ours, ReadHeader(store));
  // Leaving Secrets out counts as a commit.
  const uint64_t latest = ours.commit + (kind == storage::CopyKind::kBackupWithoutSecrets ? 1 : 0);
  const bool same_store = theirs.epoch == ours.epoch && theirs.uid_seed == ours.uid_seed;
  if (same_store ? theirs.commit <= latest : theirs.epoch < ours.epoch) return absl::OkStatus();
  return absl::FailedPreconditionError(Cat(directory,
                                           " is a backup of another store, or of a later state of this one, ",
                                           "and has been left as it is; name a new directory"));
}

// Loads what can be, and deletes the rest from the store.
absl::Status LoadWhatIsSound(storage::Store& store, core::Core& core, std::vector<std::string>& losses) {
  RecordBatch dropped;
  for (size_t index = 0; index < kFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    BERTH_RETURN_IF_ERROR(store.Scan(family, "", [&](std::string_view key, std::string_view value) {
      if (const absl::Status status = core.Load(family, key, value); !status.ok()) {
        losses.push_back(Cat(status.message(), ", and was dropped"));
        dropped.Delete(family, key);
      }
      return absl::OkStatus();
    }));
  }
  std::ranges::move(core.MendHeader(), std::back_inserter(losses));
  return store.Commit(dropped);
}

// An object without its manifest cannot be started, so it goes. A manifest without its object is applied again.
absl::Status ReuniteManifests(const storage::Store& store, core::Core& core, std::vector<std::string>& losses) {
  BERTH_ASSIGN_OR_RETURN(const ManifestFaults faults, CompareManifests(core, store));
  Batch batch;
  for (const std::string& key : faults.missing) {
    batch.DeleteIfPresent(RefOfManifestKey(key));
    losses.push_back(Cat(key, " lost its manifest, and was dropped: apply it again"));
  }
  for (const std::string& key : faults.stray) {
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> text, store.Get(Family::kManifests, key));
    core.Drop(Family::kManifests, key);
    absl::StatusOr<schema::Manifest> read = ReadStored(RefOfManifestKey(key), text.value_or(""));
    if (!read.ok()) continue;
    AddManifest(batch, *std::move(read));
    losses.push_back(
        Cat(key, " lost its record, and was made again from its manifest, without what berth had decided"));
  }
  return core.Apply(std::move(BatchContents::Of(batch))).status();
}

// The work is on a core of its own, so whatever goes wrong there leaves every scheduler as it was.
template <typename Call>
auto Doing(std::string_view what, Call call) -> decltype(call()) {
  return Contain([&]() -> decltype(call()) {
    try {
      return call();
    } catch (const std::bad_alloc&) {
      return NoMemory();
    } catch (const std::exception& exception) {
      return absl::InternalError(Cat(what, " the store: ", exception.what()));
    }
  });
}

}  // namespace

absl::StatusOr<std::vector<std::string>> Scheduler::Check() const {
  return Doing("checking", [&]() -> absl::StatusOr<std::vector<std::string>> {
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, runtime_->TakeSnapshot());
    absl::StatusOr<std::vector<std::string>> faults = FaultsOf(*snapshot);
    if (absl::IsDataLoss(faults.status())) return std::vector{std::string(faults.status().message())};
    return faults;
  });
}

absl::Status Scheduler::Backup(const std::string& directory, const BackupOptions& options) const {
  return Doing("backing up", [&]() -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, runtime_->TakeSnapshot());
    Batch secrets;
    if (options.without_secrets) {
      BERTH_RETURN_IF_ERROR(snapshot->Scan(Family::kPolicies, "Secret/", [&](std::string_view key, std::string_view) {
        secrets.Delete(RefOfManifestKey(key));
        return absl::OkStatus();
      }));
    }
    const auto kind = options.without_secrets ? storage::CopyKind::kBackupWithoutSecrets : storage::CopyKind::kBackup;
    storage::MayReplace may_replace;
    if (options.replace) {
      may_replace = [&](const storage::Reader& old) { return CheckIsEarlierBackup(old, *snapshot, directory, kind); };
    }
    if (secrets.empty()) return snapshot->CopyTo(directory, {}, kind, may_replace);
    BERTH_ASSIGN_OR_RETURN(const core::Core::Scoped core, LoadCaretaker(*snapshot));
    BERTH_RETURN_IF_ERROR(core->Apply(std::move(BatchContents::Of(secrets))).status());
    return snapshot->CopyTo(directory, core->ready().records, kind, may_replace);
  });
}

absl::Status Scheduler::Restore(const std::string& backup, const std::string& directory,
                                const RestoreOptions& options) {
  return Doing("restoring", [&]() -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const auto store, storage::OpenStore({backup, storage::Mode::kReadOnly}));
    BERTH_ASSIGN_OR_RETURN(const core::Core::Scoped core, LoadCaretaker(*store));
    return CopyAsNewEpoch(*store, *core, directory, options.after_epoch);
  });
}

absl::StatusOr<std::vector<std::string>> Scheduler::Repair(const std::string& damaged, const std::string& directory) {
  return Doing("repairing", [&]() -> absl::StatusOr<std::vector<std::string>> {
    BERTH_ASSIGN_OR_RETURN(storage::Salvaged salvaged, storage::Salvage(damaged));
    storage::Store& store = *salvaged.store;
    std::vector<std::string>& losses = salvaged.losses;
    const std::optional<Settings> settings = ReadSettings(store).value_or(std::nullopt);
    BERTH_ASSIGN_OR_RETURN(const core::Core::Scoped core, MakeCaretaker(store, settings.value_or(Settings())));
    BERTH_RETURN_IF_ERROR(LoadWhatIsSound(store, *core, losses));
    if (!settings) {
      losses.emplace_back(
          "the host's settings and configuration were lost: the next host to open the store gives its own");
      core->Drop(Family::kDefault, kSettingsKey);
    }
    core->GoLive({WallMs(Time::Now())});
    BERTH_RETURN_IF_ERROR(ReuniteManifests(store, *core, losses));
    BERTH_RETURN_IF_ERROR(CopyAsNewEpoch(store, *core, directory));
    return std::move(losses);
  });
}

absl::StatusOr<UpgradeResult> Scheduler::Upgrade() {
  return runtime_->Write([&](core::Core& core) -> absl::StatusOr<UpgradeResult> {
    UpgradeResult result;
    if (!core.reporter().Info().needs_upgrade) return result;
    BERTH_RETURN_IF_ERROR(
        runtime_->store().Scan(Family::kManifests, "", [&](std::string_view key, std::string_view manifest) {
          core.Reread(key, manifest, result);
          return absl::OkStatus();
        }));
    core.FinishUpgrade();
    return result;
  });
}

}  // namespace berth
