// The calls that only look. Those that read many records do so on a snapshot, without the lock.
#include "engine/report/history.h"
#include "engine/report/render.h"
#include "engine/runtime/runtime.h"
#include "schema/flat.h"
#include "schema/manifest/manifest.h"

namespace berth {
namespace {

using report::Reporter;

absl::StatusOr<std::optional<Object>> RenderFrom(const storage::Reader& store, const report::Listing& listing,
                                                 std::string_view key, std::string_view manifest,
                                                 const fb::LabelSelectorT& selector) {
  return report::Render(
      listing, [&](Family family, std::string_view record) { return store.Get(family, record); }, key, manifest,
      selector);
}

}  // namespace

absl::StatusOr<Object> Scheduler::Get(const ObjectRef& object) const {
  return runtime_->Read([&](const Reporter& reporter) -> absl::StatusOr<Object> {
    BERTH_ASSIGN_OR_RETURN(const report::Listing listing, reporter.ListingOf(object));
    const std::string& key = listing.prefixes.front();
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> manifest, runtime_->store().Get(Family::kManifests, key));
    if (!manifest) return absl::DataLossError(Cat(key, " has no manifest; use `berth repair`"));
    BERTH_ASSIGN_OR_RETURN(std::optional<Object> rendered, RenderFrom(runtime_->store(), listing, key, *manifest, {}));
    return *std::move(rendered);
  });
}

absl::Status Scheduler::ForEach(const Query& query, const std::function<absl::Status(Object)>& visit,
                                uint64_t* commit) const {
  return Contain([&]() -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const fb::LabelSelectorT selector, schema::ParseLabelSelector(query.label_selector));
    report::Listing listing;
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, runtime_->Read([&](const Reporter& reporter) {
      listing = reporter.ListingOf(query);
      if (commit != nullptr) *commit = reporter.header().commit;
      return runtime_->store().TakeSnapshot();
    }));
    const auto render = [&](std::string_view key, std::string_view manifest) -> absl::Status {
      const std::string_view namespace_name = SplitKey(SplitKey(key).second).first;
      if (!namespace_name.empty() && !query.namespace_name.empty() && namespace_name != query.namespace_name)
        return absl::OkStatus();
      BERTH_ASSIGN_OR_RETURN(std::optional<Object> object, RenderFrom(*snapshot, listing, key, manifest, selector));
      return object ? visit(*std::move(object)) : absl::OkStatus();
    };
    for (const std::string& key : listing.keys) {
      BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> manifest, snapshot->Get(Family::kManifests, key));
      if (manifest) BERTH_RETURN_IF_ERROR(render(key, *manifest));
    }
    for (const std::string& prefix : listing.prefixes)
      BERTH_RETURN_IF_ERROR(snapshot->Scan(Family::kManifests, prefix, render));
    return absl::OkStatus();
  });
}

absl::StatusOr<RolloutStatus> Scheduler::GetRolloutStatus(const ObjectRef& workload) const {
  return runtime_->Read([&](const Reporter& reporter) { return reporter.StatusOfRollout(workload); });
}

absl::StatusOr<std::vector<Revision>> Scheduler::ListRevisions(const ObjectRef& workload) const {
  return runtime_->Read([&](const Reporter& reporter) { return reporter.RevisionsOf(workload); });
}

absl::StatusOr<std::vector<Object>> Scheduler::List(const Query& query, uint64_t* commit) const {
  std::vector<Object> objects;
  BERTH_RETURN_IF_ERROR(ForEach(
      query,
      [&](Object object) {
        objects.push_back(std::move(object));
        return absl::OkStatus();
      },
      commit));
  return objects;
}

absl::StatusOr<std::vector<HistoryEntry>> Scheduler::History(
    const std::optional<ObjectRef>& object, std::optional<std::chrono::system_clock::time_point> since) const {
  return Contain([&]() -> absl::StatusOr<std::vector<HistoryEntry>> {
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, runtime_->TakeSnapshot());
    const auto scan = [&](std::string_view prefix, storage::Reader::Visitor visit) {
      return snapshot->Scan(Family::kHistory, prefix, visit);
    };
    return report::ReadHistory(scan, object, since);
  });
}

absl::StatusOr<ChangeList> Scheduler::Changes(std::optional<uint64_t> since, std::chrono::milliseconds wait) const {
  if (since && wait.count() > 0) runtime_->AwaitCommitAfter(*since, wait);
  return Contain([&]() -> absl::StatusOr<ChangeList> {
    core::Header header;
    BERTH_ASSIGN_OR_RETURN(const auto snapshot, runtime_->Read([&](const Reporter& reporter) {
      header = reporter.header();
      return runtime_->store().TakeSnapshot();
    }));
    return core::ReadChanges(
        header, [&](std::string_view key) { return snapshot->Get(Family::kHistory, key); }, since);
  });
}

absl::StatusOr<std::vector<Effect>> Scheduler::OpenEffects() const {
  return runtime_->Read(
      [](const Reporter& reporter) { return absl::StatusOr<std::vector<Effect>>(reporter.OpenEffects()); });
}

absl::StatusOr<PodStatus> Scheduler::GetPodStatus(const ObjectRef& pod) const {
  return runtime_->Read([&](const Reporter& reporter) { return reporter.StatusOfPod(pod); });
}

absl::StatusOr<RunnablePod> Scheduler::Resolve(const ObjectRef& pod, std::string_view uid,
                                               const ResolveOptions& options) const {
  return runtime_->Read([&](const Reporter& reporter) { return reporter.Resolve(pod, uid, options); });
}

absl::StatusOr<std::vector<PodStatus>> Scheduler::ListPodStatus(const Query& query) const {
  return runtime_->Read([&](const Reporter& reporter) -> absl::StatusOr<std::vector<PodStatus>> {
    BERTH_ASSIGN_OR_RETURN(const fb::LabelSelectorT selector, schema::ParseLabelSelector(query.label_selector));
    return reporter.StatusOfPods(query, selector);
  });
}

absl::StatusOr<std::vector<NodeUsage>> Scheduler::ListNodeUsage() const {
  return runtime_->Read(
      [](const Reporter& reporter) { return absl::StatusOr<std::vector<NodeUsage>>(reporter.UsageOfNodes()); });
}

absl::StatusOr<std::vector<DeviceStatus>> Scheduler::ListDevices() const {
  return runtime_->Read(
      [](const Reporter& reporter) { return absl::StatusOr<std::vector<DeviceStatus>>(reporter.StatusOfDevices()); });
}

absl::StatusOr<std::vector<GroupStatus>> Scheduler::ListGroupStatus() const {
  return runtime_->Read(
      [](const Reporter& reporter) { return absl::StatusOr<std::vector<GroupStatus>>(reporter.StatusOfGroups()); });
}

absl::StatusOr<std::vector<QueueStatus>> Scheduler::ListQueueStatus() const {
  return runtime_->Read(
      [](const Reporter& reporter) { return absl::StatusOr<std::vector<QueueStatus>>(reporter.StatusOfQueues()); });
}

absl::StatusOr<Explanation> Scheduler::Explain(const ObjectRef& pod, const ExplainOptions& options) const {
  return runtime_->Read([&](const Reporter& reporter) { return reporter.Explain(pod, options); });
}

Metrics Scheduler::metrics() const { return runtime_->metrics(); }
StoreInfo Scheduler::info() const { return runtime_->info(); }

}  // namespace berth
