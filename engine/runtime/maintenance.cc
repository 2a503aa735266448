// Checking, backing up, restoring and repairing a store.
#include <random>
#include <set>

#include "engine/core/inspect.h"
#include "engine/runtime/impl.h"
#include "schema/base/status_macros.h"
#include "schema/json/json.h"
#include "schema/kinds.h"
#include "storage/repair/salvage.h"

namespace berth {
namespace {

std::set<std::string> ManifestKeysOf(const core::State& state) {
  std::set<std::string> keys;
  const auto add = [&](const StoredObject& object) {
    keys.insert(schema::ManifestKey(View(object->kind()), object.namespace_name(), object.name()));
  };
  state.cluster.ForEachPod([&](const core::Pod& pod) { keys.insert(Cat("Pod/", pod.key)); });
  state.cluster.catalog().ForEach("", add);
  for (const cluster::Slot slot : state.cluster.nodes().all()) add(state.cluster.nodes().at(slot).object);
  for (const auto& [name, volume] : state.volumes.volumes()) add(volume.object);
  for (const auto& [key, claim] : state.volumes.claims()) add(claim.object);
  return keys;
}

struct ManifestFaults {
  std::set<std::string> missing;
  // Without an object.
  std::vector<std::string> stray;
};

absl::StatusOr<ManifestFaults> CompareManifests(const core::State& state, const storage::Store& store) {
  ManifestFaults faults{ManifestKeysOf(state)};
  BERTH_RETURN_IF_ERROR(store.Scan(Family::kManifests, "", [&](std::string_view key, std::string_view value) {
    if (!schema::Json::Parse(value).ok() || faults.missing.erase(std::string(key)) == 0) faults.stray.emplace_back(key);
    return absl::OkStatus();
  }));
  return faults;
}

// The store that was lost, or another restore of the same backup, has used ids that this one cannot know of. No store
// makes an effect every microsecond, so the clock is past them all; where it is wrong, a long random jump is.
uint64_t FirstEffectOfNewEpoch(const core::State& state, Time now) {
  const auto microseconds = static_cast<uint64_t>(std::clamp<int64_t>(WallMs(now), 0, int64_t{1} << 43)) * 1000;
  return std::max(state.header.next_effect + (uint64_t{1} << 32), microseconds) + std::random_device()();
}

absl::StatusOr<std::unique_ptr<core::Core>> MakeVisitorsCore(const core::Settings& settings) {
  Options options;
  options.mode = OpenMode::kReadOnly;
  std::vector<std::string> unheeded;
  return MakeCore(settings, options, unheeded, unheeded);
}

absl::Status CopyAsNewEpoch(const storage::Store& store, core::Core& core, const std::string& directory) {
  core.BeginEpoch(FirstEffectOfNewEpoch(core.state(), Time::Now()));
  BERTH_ASSIGN_OR_RETURN(const auto snapshot, store.TakeSnapshot());
  return snapshot->CopyTo(directory, core.journal().Seal(), storage::CopyKind::kStore);
}

// Loads what can be, and deletes the rest from the store.
absl::Status LoadWhatIsSound(storage::Store& store, core::Core& core, std::vector<std::string>& losses) {
  RecordBatch dropped;
  for (size_t index = 0; index < kFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    BERTH_RETURN_IF_ERROR(store.Scan(family, "", [&](std::string_view key, std::string_view value) {
      if (const absl::Status status = core.state().Load(family, key, value); !status.ok()) {
        losses.push_back(Cat(status.message(), ", and was dropped"));
        dropped.Delete(family, key);
      }
      return absl::OkStatus();
    }));
  }
  core::State& state = core.state();
  for (size_t family = 0; family < std::min(state.counts.size(), state.header.counts.size()); ++family) {
    if (state.counts[family] == state.header.counts[family]) continue;
    const uint64_t now = state.counts[family];
    const uint64_t before = state.header.counts[family];
    losses.push_back(
        Cat(kFamilyNames[family], " has ", now, " records, and had ", before, ": at least ",
            now > before ? Cat(now - before, " that had been deleted came back") : Cat(before - now, " went missing")));
  }
  // The header may be older than the records, or gone.
  state.cluster.ForEachPod([&](const core::Pod& pod) {
    state.header.sequence = std::max({state.header.sequence, pod.arrival, pod.entry ? pod.entry->sequence : 0});
  });
  if (!state.effects.all().empty()) {
    state.header.next_effect = std::max(state.header.next_effect, state.effects.all().rbegin()->first + 1);
  }
  return store.Commit(dropped);
}

// An object without its manifest cannot be started, so it goes. A manifest without its object is applied again.
absl::Status ReuniteManifests(const storage::Store& store, core::Core& core, std::vector<std::string>& losses) {
  BERTH_ASSIGN_OR_RETURN(const ManifestFaults faults, CompareManifests(core.state(), store));
  Batch::Contents batch;
  for (const std::string& key : faults.missing) {
    const auto [kind, path] = SplitKey(key);
    const ObjectRef ref{std::string(kind), std::string(SplitKey(path).first), std::string(SplitKey(path).second)};
    batch.changes.emplace_back(Batch::Contents::Delete{ref, {}, false});
    losses.push_back(Cat(key, " lost its manifest, and was dropped: apply it again"));
  }
  for (const std::string& key : faults.stray) {
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> text, store.Get(Family::kManifests, key));
    core.journal().Delete(Family::kManifests, key);
    absl::StatusOr<schema::ReadResult> read = schema::ReadManifests(text.value_or(""), {.keep_secrets = true});
    if (!read.ok() || read->manifests.size() != 1) continue;
    read->manifests[0].object->metadata->name = SplitKey(SplitKey(key).second).second;
    batch.changes.emplace_back(Batch::Contents::Apply{std::move(read->manifests[0])});
    losses.push_back(
        Cat(key, " lost its record, and was made again from its manifest, without what berth had decided"));
  }
  return core.Commit(std::move(batch)).status();
}

}  // namespace

absl::StatusOr<std::vector<std::string>> Scheduler::Check() const {
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<std::vector<std::string>> {
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, impl_->store().TakeSnapshot());
    if (absl::Status status = snapshot->Verify(); !status.ok()) {
      if (!absl::IsDataLoss(status)) return status;
      return std::vector{std::string(status.message())};
    }
    std::vector<std::string> faults = core::BrokenInvariants(core.state());
    BERTH_ASSIGN_OR_RETURN(const ManifestFaults manifests, CompareManifests(core.state(), impl_->store()));
    for (const std::string& key : manifests.missing) faults.push_back(key + " has no readable manifest");
    for (const std::string& key : manifests.stray)
      faults.push_back(Cat("the manifest ", key, " is malformed or has no object"));
    return faults;
  });
}

absl::Status Scheduler::Backup(const std::string& directory) const {
  return impl_->Read([&](core::Core&) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, impl_->store().TakeSnapshot());
    return snapshot->CopyTo(directory, {}, storage::CopyKind::kBackup);
  });
}

absl::Status Scheduler::Restore(const std::string& backup, const std::string& directory) try {
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<storage::Store> store,
                         storage::OpenStore({backup, storage::Mode::kReadOnly}));
  BERTH_ASSIGN_OR_RETURN(const std::optional<core::Settings> settings, ReadSettings(*store));
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<core::Core> core, MakeVisitorsCore(settings.value_or(core::Settings())));
  BERTH_RETURN_IF_ERROR(LoadRecords(*store, *core));
  core->GoLive(WallMs(Time::Now()));
  return CopyAsNewEpoch(*store, *core, directory);
} catch (const std::exception& exception) {
  return absl::InternalError(Cat("restoring the store: ", exception.what()));
}

absl::StatusOr<std::vector<std::string>> Scheduler::Repair(const std::string& damaged,
                                                           const std::string& directory) try {
  BERTH_ASSIGN_OR_RETURN(storage::Salvaged salvaged, storage::Salvage(damaged));
  const std::unique_ptr<storage::Store> store = std::move(salvaged.store);
  std::vector<std::string> losses = std::move(salvaged.losses);

  const std::optional<core::Settings> settings = ReadSettings(*store).value_or(std::nullopt);
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<core::Core> core, MakeVisitorsCore(settings.value_or(core::Settings())));
  BERTH_RETURN_IF_ERROR(LoadWhatIsSound(*store, *core, losses));
  if (!settings) {
    losses.emplace_back(
        "the host's settings and configuration were lost: the next host to open the store gives its own");
    core->journal().Delete(Family::kDefault, core::kSettingsKey);
  }
  core::Header& header = core->state().header;
  // UIDs must not come out the same as those of lost commits.
  header.uid_seed += std::random_device()() * uint64_t{1000003};
  header.paused = true;
  core->GoLive(WallMs(Time::Now()));
  BERTH_RETURN_IF_ERROR(ReuniteManifests(*store, *core, losses));
  BERTH_RETURN_IF_ERROR(CopyAsNewEpoch(*store, *core, directory));
  return losses;
} catch (const std::exception& exception) {
  return absl::InternalError(Cat("repairing the store: ", exception.what()));
}

}  // namespace berth
