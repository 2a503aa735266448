#include "engine/edits/small_changes.h"

#include <absl/strings/str_join.h>

#include "engine/edits/manifest_edits.h"
#include "engine/intake/eviction.h"
#include "engine/intake/node_marks.h"
#include "schema/base/status_macros.h"

namespace berth::edits {
namespace {

using cluster::Pod;

const fb::Node* StoredNode(const state::State& state, std::string_view name) {
  const cluster::NodeInfo* node = state.cluster().nodes().Find(name);
  return node != nullptr ? &node->spec() : nullptr;
}

// If so, adds a warning that says who they are.
bool IsCordonedByOthers(const state::State& state, std::string_view node, std::string_view own_name,
                        std::vector<std::string>& warnings) {
  std::vector<std::string> others;
  for (const flatbuffers::String* holder : Each(OrEmpty(StoredNode(state, node)).cordoned_by())) {
    if (View(holder) != own_name) others.push_back(holder->str());
  }
  if (others.empty()) return false;
  warnings.push_back(
      Cat("Node ", node, " stays cordoned by ", absl::StrJoin(others, ", "), "; `berth uncordon` lifts that"));
  return true;
}

// A manifest that says `unschedulable: false` does not speak for others who have cordoned the node.
void KeepCordonsOfOthers(const state::State& state, BatchContents& batch) {
  for (BatchContents::Change& change : batch.changes) {
    auto* apply = std::get_if<BatchContents::Apply>(&change);
    fb::NodeT* node = apply != nullptr ? apply->manifest.object->body.AsNode() : nullptr;
    if (node == nullptr || node->unschedulable.value_or(true)) continue;
    const fb::ObjectMetaT& metadata = *apply->manifest.object->metadata;
    if (!metadata.uid.empty() && state.UidOf("Node", "", metadata.name) != metadata.uid) continue;
    if (IsCordonedByOthers(state, metadata.name, batch.author, batch.warnings)) node->unschedulable.reset();
  }
}

absl::Status FillInHolder(const BatchContents& batch, bool sets, std::string& by) {
  by = by.empty() ? batch.author : Abridged(by);
  if (!sets || by != kAnyone) return absl::OkStatus();
  return absl::InvalidArgumentError("a cordon or taint is set by someone in particular, not by \"*\"");
}

// Tries the taints on copies of their nodes, as the batch's earlier changes leave those.
absl::Status CheckMarks(const state::State& state, BatchContents& batch) {
  // Null for one that is not there.
  std::map<std::string, std::unique_ptr<fb::NodeT>> nodes;
  for (BatchContents::Change& change : batch.changes) {
    if (auto* taint = std::get_if<BatchContents::Taint>(&change)) {
      BERTH_RETURN_IF_ERROR(FillInHolder(batch, !taint->lift, taint->options.by));
      nodes.try_emplace(taint->node);
    } else if (auto* cordon = std::get_if<BatchContents::Cordon>(&change)) {
      BERTH_RETURN_IF_ERROR(FillInHolder(batch, cordon->unschedulable, cordon->by));
      nodes.try_emplace(cordon->node);
    }
  }
  if (nodes.empty()) return absl::OkStatus();
  for (auto& [name, node] : nodes) {
    if (const fb::Node* stored = StoredNode(state, name)) node.reset(stored->UnPack());
  }
  const auto check_exists = [&](const std::string& name) {
    return nodes[name] != nullptr ? absl::OkStatus() : absl::NotFoundError(Cat("Node ", name, " not found"));
  };
  for (const BatchContents::Change& change : batch.changes) {
    if (const auto* taint = std::get_if<BatchContents::Taint>(&change)) {
      BERTH_RETURN_IF_ERROR(check_exists(taint->node));
      BERTH_RETURN_IF_ERROR(intake::ChangeTaints(*taint, *nodes[taint->node]));
    } else if (const auto* cordon = std::get_if<BatchContents::Cordon>(&change)) {
      BERTH_RETURN_IF_ERROR(check_exists(cordon->node));
    } else if (const auto* apply = std::get_if<BatchContents::Apply>(&change)) {
      const fb::NodeT* given = apply->manifest.object->body.AsNode();
      const auto found = given != nullptr ? nodes.find(apply->manifest.object->metadata->name) : nodes.end();
      if (found == nodes.end()) continue;
      if (found->second == nullptr) found->second = std::make_unique<fb::NodeT>();
      // The held ones stay first, so that they are the ones found.
      auto& taints = found->second->taints;
      std::erase_if(taints, [](const auto& kept) { return kept->held_by.empty(); });
      for (const auto& own : given->taints) taints.push_back(std::make_unique<fb::TaintT>(*own));
    }
  }
  return absl::OkStatus();
}

ObjectRef PodOf(const BatchContents::Report& report) {
  return {"Pod", report.pod.namespace_name.empty() ? "default" : report.pod.namespace_name, report.pod.name};
}

// A host that reconciles a restored store applies a running pod, and reports on it in the same batch.
absl::Status CheckReportsOnApplied(intake::Intake& intake, const BatchContents& batch) {
  const auto is_report = [](const auto& change) { return std::holds_alternative<BatchContents::Report>(change); };
  if (std::ranges::none_of(batch.changes, is_report)) return absl::OkStatus();
  std::map<ObjectRef, const schema::Manifest*> applied;
  for (const BatchContents::Change& change : batch.changes) {
    if (const auto* apply = std::get_if<BatchContents::Apply>(&change))
      applied[RefOf(apply->manifest)] = &apply->manifest;
    const auto* report = std::get_if<BatchContents::Report>(&change);
    const auto found = report != nullptr && report->health ? applied.find(PodOf(*report)) : applied.end();
    if (found == applied.end() || found->second->object->metadata->uid != report->uid) continue;
    const ObjectRef& ref = found->first;
    BERTH_ASSIGN_OR_RETURN(const schema::Manifest copy, ReadStored(ref, found->second->json));
    const Pod pod{intake.Admit(*copy.object), Cat(ref.namespace_name, "/", ref.name)};
    BERTH_RETURN_IF_ERROR(intake::CheckHealth(pod, *report->health));
  }
  return absl::OkStatus();
}

bool IsStale(const absl::Status& status) { return absl::IsNotFound(status) || absl::IsAborted(status); }

absl::Status CheckPodChanges(const state::State& state, const intake::Admission& admission, BatchContents& batch) {
  std::vector<const Pod*> evicted;
  std::vector<const Pod*> unavailable;
  for (BatchContents::Change& change : batch.changes) {
    if (const auto* report = std::get_if<BatchContents::Report>(&change)) {
      if (report->uid.empty())
        return absl::InvalidArgumentError(Cat("the report on ", report->pod.name, " needs the pod's UID"));
      const absl::StatusOr<const Pod*> pod = admission.FindPod(report->pod, report->uid);
      if (IsStale(pod.status())) continue;
      BERTH_RETURN_IF_ERROR(pod.status());
      if (report->health) BERTH_RETURN_IF_ERROR(intake::CheckHealth(**pod, *report->health));
      if (report->phase != PodPhase::kRunning || (report->health && !report->health->ready))
        unavailable.push_back(*pod);
    } else if (auto* evict = std::get_if<BatchContents::Evict>(&change)) {
      BERTH_ASSIGN_OR_RETURN(const Pod* pod, admission.FindPod(evict->pod, evict->if_uid));
      *evict = {state::RefOf(*pod), pod->uid};
      evicted.push_back(pod);
    }
  }
  if (evicted.empty()) return absl::OkStatus();
  for (const BatchContents::Change& change : batch.changes) {
    const auto* erase = std::get_if<BatchContents::Delete>(&change);
    if (const Pod* pod = erase != nullptr ? admission.FindPod(erase->object, erase->if_uid).value_or(nullptr) : nullptr)
      unavailable.push_back(pod);
  }
  return intake::CheckEvictions(state, evicted, unavailable);
}

}  // namespace

absl::StatusOr<int> Prepare(const state::State& state, intake::Intake& intake, BatchContents& batch) {
  BERTH_RETURN_IF_ERROR(batch.first_error);
  BERTH_ASSIGN_OR_RETURN(const int unchanged, FoldEdits(state, batch));
  KeepCordonsOfOthers(state, batch);
  BERTH_RETURN_IF_ERROR(CheckMarks(state, batch));
  BERTH_RETURN_IF_ERROR(CheckPodChanges(state, intake.admission(), batch));
  BERTH_RETURN_IF_ERROR(CheckReportsOnApplied(intake, batch));
  return unchanged;
}

// An earlier change of the batch may have removed the pod or node. That leaves nothing to do.
void Make(const BatchContents::Change& change, const state::State& state, lifecycle::Lifecycle& lifecycle,
          intake::Intake& intake, CommitResult& result) {
  const uint64_t version = state.version();
  if (const auto* evict = std::get_if<BatchContents::Evict>(&change)) {
    const absl::StatusOr<const Pod*> pod = intake.admission().FindPod(evict->pod, evict->if_uid);
    if (!pod.ok()) return;
    if ((*pod)->may_be_running()) {
      result.terminating.push_back(evict->pod);
    } else {
      ++result.deleted;
    }
    return intake::EvictRegardless(state, lifecycle, **pod);
  }
  if (const auto* report = std::get_if<BatchContents::Report>(&change)) {
    const absl::StatusOr<const Pod*> pod = intake.admission().FindPod(report->pod, report->uid);
    const PodHealth* health = report->health ? &*report->health : nullptr;
    if (!pod.ok() || !intake.SetPhase(**pod, report->phase, report->message, health).ok()) {
      return result.stale.push_back(PodOf(*report));
    }
  } else if (const auto* taint = std::get_if<BatchContents::Taint>(&change)) {
    intake.Taint(*taint).IgnoreError();
  } else {
    const auto& cordon = std::get<BatchContents::Cordon>(change);
    intake.Cordon(cordon.node, cordon.unschedulable, cordon.by).IgnoreError();
    if (!cordon.unschedulable) IsCordonedByOthers(state, cordon.node, cordon.by, result.warnings);
  }
  ++(state.version() != version ? result.updated : result.unchanged);
}

}  // namespace berth::edits
