// The host's changes: each is checked as a whole, then made, then followed up.
#include "engine/core/core.h"
#include "engine/edits/small_changes.h"
#include "engine/intake/eviction.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::core {
namespace {

// Admission reads these, so they go first wherever they stand in the batch.
bool IsReadByAdmission(const BatchContents::Change& change) {
  std::string_view name;
  if (const auto* apply = std::get_if<BatchContents::Apply>(&change)) name = apply->manifest.object->kind;
  if (const auto* erase = std::get_if<BatchContents::Delete>(&change)) name = erase->object.kind;
  const schema::Kind* kind = name.empty() ? nullptr : schema::FindKind(name);
  return kind != nullptr && kind->read_by_admission;
}

absl::Status NeedsControllers(std::string_view what) {
  return absl::FailedPreconditionError(
      Cat(what, " needs the workload controllers, which this store's host has turned off"));
}

}  // namespace

void Core::Settle(const BatchContents::Settle& settle) {
  const state::OpenEffect* effect = state_.effects().Find(settle.id);
  if (effect == nullptr) return;
  const bool done = settle.outcome == Outcome::kDone;
  if (settle.outcome == Outcome::kSent) {
    state::OpenEffect sent = *effect;
    if (!std::exchange(sent.sent, true)) journal_.PutEffect(settle.id, sent);
  } else if (effect->type == fb::EffectType::Bind) {
    if (done) return lifecycle_.Confirm(*effect->pod);
    lifecycle_.Refuse(
        *effect->pod, "refused",
        Cat("bind to ", effect->node.text(), " was refused", settle.reason.empty() ? "" : ": ", settle.reason));
  } else if (effect->type == fb::EffectType::Evict) {
    if (done && gangs_->TakesBack(*effect->pod)) return intake_.Requeue(*effect->pod, "its gang was broken");
    done ? lifecycle_.Remove(*effect->pod, "evicted") : lifecycle_.RefuseEviction(*effect->pod, settle.reason);
  } else {
    wiring_.settlements.at(effect->type)(settle.id, done, settle.reason);
  }
}

absl::StatusOr<CommitResult> Core::Apply(BatchContents batch) {
  BERTH_ASSIGN_OR_RETURN(const intake::Delivery delivery, intake_.sets().Plan(batch));
  BERTH_ASSIGN_OR_RETURN(const int unedited, edits::Prepare(state_, intake_, batch));
  BERTH_RETURN_IF_ERROR(intake_.admission().Check(batch));
  intake_.BeginBatch(batch);
  intake_.sets().Begin(delivery);
  // Partitioning copies the whole batch aside, and most have nothing to move.
  if (!std::ranges::is_partitioned(batch.changes, IsReadByAdmission))
    std::stable_partition(batch.changes.begin(), batch.changes.end(), IsReadByAdmission);

  CommitResult result{
      .unchanged = delivery.left_alone + unedited, .warnings = std::move(batch.warnings), .pruned = delivery.pruned};
  std::vector<BatchContents::Settle> for_controllers;
  // With their UIDs.
  std::map<ObjectRef, std::string> asked_to_go;
  for (BatchContents::Change& change : batch.changes) {
    if (auto* apply = std::get_if<BatchContents::Apply>(&change)) {
      result.uninterpreted += apply->manifest.object->body.type == fb::Body::NONE ? 1 : 0;
      using enum intake::Intake::Applied;
      const auto applied = intake_.Apply(std::move(apply->manifest));
      ++(applied == kCreated ? result.created : applied == kUpdated ? result.updated : result.unchanged);
    } else if (const auto* erase = std::get_if<BatchContents::Delete>(&change)) {
      const ObjectRef& ref = erase->object;
      if (ref.kind.empty() || !state_.UidOf(ref.kind, ref.namespace_name, ref.name)) continue;
      if (intake_.Delete(*erase)) {
        ++result.deleted;
      } else {
        asked_to_go.emplace(ref, *state_.UidOf(ref.kind, ref.namespace_name, ref.name));
      }
    } else if (!std::holds_alternative<BatchContents::Settle>(change)) {
      edits::Make(change, state_, lifecycle_, intake_, result);
    } else {
      auto& settle = std::get<BatchContents::Settle>(change);
      const state::OpenEffect* effect = state_.effects().Find(settle.id);
      if (effect == nullptr) {
        result.already_closed.push_back(settle.id);
      } else if (wiring_.settlements.contains(effect->type)) {
        for_controllers.push_back(std::move(settle));
      } else {
        Settle(settle);
      }
    }
  }
  intake_.sets().Finish(delivery);
  std::ranges::move(intake_.EndBatch(), std::back_inserter(result.warnings));
  actions_.CollectWarningsIn(&result.warnings);
  Converge();
  actions_.CollectWarningsIn(nullptr);
  // Only now have controllers seen what came with these, such as the volume that a provision asked for.
  for (const BatchContents::Settle& settle : for_controllers) Settle(settle);
  Converge();
  for (const auto& [ref, uid] : asked_to_go) {
    if (state_.UidOf(ref.kind, ref.namespace_name, ref.name) == uid) {
      result.terminating.push_back(ref);
    } else {
      ++result.deleted;
    }
  }
  return result;
}

template <typename Change>
absl::Status Core::ChangePod(const ObjectRef& ref, std::string_view if_uid, Change change) {
  BERTH_ASSIGN_OR_RETURN(const cluster::Pod* pod, intake_.admission().FindPod(ref, if_uid));
  BERTH_RETURN_IF_ERROR(change(*pod));
  Converge();
  return absl::OkStatus();
}

absl::Status Core::SetPhase(const ObjectRef& pod, std::string_view uid, PodPhase phase, std::string_view message,
                            const PodHealth* health) {
  return ChangePod(pod, uid,
                   [&](const cluster::Pod& found) { return intake_.SetPhase(found, phase, message, health); });
}

absl::Status Core::Evict(const ObjectRef& pod, std::string_view if_uid) {
  return ChangePod(pod, if_uid, [&](const cluster::Pod& found) { return intake::Evict(state_, lifecycle_, found); });
}

absl::Status Core::EndWait(const ObjectRef& pod, std::string_view if_uid, std::string_view plugin,
                           std::optional<std::string_view> rejection) {
  return ChangePod(pod, if_uid, [&](const cluster::Pod& found) {
    if (lifecycle_.EndWait(found, plugin, rejection)) return absl::OkStatus();
    return absl::NotFoundError(Cat("Pod ", found.key, " is not waiting for plugin \"", plugin, "\""));
  });
}

absl::Status Core::Wake(std::string_view plugin) {
  for (const framework::HostPlugin* host : state_.framework().profiles.front()->hosts) {
    if (host->traits().name != plugin) continue;
    for (const cluster::Pod* pod : state_.queue().WaitingFor(host->traits().wake_on & cluster::kHostPluginsWoken))
      lifecycle_.Wake(*pod);
    Converge();
    return absl::OkStatus();
  }
  return absl::NotFoundError(Cat("the host has no plugin \"", plugin, "\""));
}

absl::StatusOr<DrainResult> Core::Drain(std::string_view node, const DrainOptions& options) {
  absl::StatusOr<DrainResult> result = intake::Drain(state_, lifecycle_, intake_, node, options);
  Converge();
  return result;
}

absl::StatusOr<bool> Core::Heartbeat(std::string_view node) {
  if (nodes_ == nullptr) return NeedsControllers("a heartbeat");
  absl::StatusOr<bool> first = nodes_->Heartbeat(node);
  Converge();
  return first;
}

absl::StatusOr<FenceResult> Core::Fence(std::string_view node) {
  if (nodes_ == nullptr) return NeedsControllers("fencing");
  absl::StatusOr<FenceResult> result = nodes_->Fence(node);
  Converge();
  return result;
}

absl::StatusOr<RebalanceResult> Core::Rebalance(const RebalanceOptions& options) {
  if (moves_ == nullptr) return NeedsControllers("rebalancing");
  if (lacks_plugins_)
    return absl::FailedPreconditionError("rebalancing needs the plugins and extenders of the store's host");
  absl::StatusOr<RebalanceResult> result = moves_->Rebalance(options);
  Converge();
  return result;
}

void Core::Resume() {
  state::Header header = state_.header();
  if (!std::exchange(header.paused, false)) return;
  journal_.PutHeader(header);
  journal_.RevisitEverything();
  Converge();
}

void Core::Reread(std::string_view key, std::string_view manifest, UpgradeResult& result) {
  const absl::StatusOr<bool> changed = intake_.Reread(key, manifest);
  if (!changed.ok()) result.invalid.emplace_back(changed.status().message());
  result.updated += changed.value_or(false) ? 1 : 0;
}

void Core::FinishUpgrade() {
  state::Header header = state_.header();
  header.reader = state::kReaderVersion;
  journal_.PutHeader(header);
  journal_.RevisitEverything();
  Converge();
}

}  // namespace berth::core
