#include "engine/intake/namespaces.h"

namespace berth::intake {
namespace {

// The manifest keys of what the namespace holds, in order. A pod of a stored workload is left to that workload.
std::set<std::string> ContentsOf(const state::State& state, std::string_view namespace_name) {
  std::set<std::string> keys;
  state.ForEachObject([&](const StoredObject& object) {
    if (object.namespace_name() == namespace_name) keys.insert(ManifestKeyOf(object));
  });
  state.cluster().ForEachPod([&](const cluster::Pod& pod) {
    if (pod.namespace_name() != namespace_name) return;
    const fb::OwnerReference& reference = OrEmpty(pod.shape->record().owner());
    const StoredObject* owner = state.catalog().Find(View(reference.kind()), namespace_name, View(reference.name()));
    const bool looked_after = state.settings().workload_controllers && owner != nullptr &&
                              (*owner)->body_type() == fb::Body::Workload && owner->uid() == View(reference.uid());
    if (!looked_after) keys.insert(Cat("Pod/", pod.key));
  });
  return keys;
}

bool KeepsRunning(const state::State& state, const Proposal& proposal, const std::string& key) {
  if (proposal.removed.contains(key)) return false;
  if (const auto [kind, path] = SplitKey(key); kind == "Pod") {
    const cluster::Pod& pod = *state.cluster().FindPod(path);
    return !pod.finished() && !pod.terminating();
  }
  const StoredObject& object = *state.FindObject(key);
  // A Deployment takes its ReplicaSets with it.
  const fb::OwnerReference& owner = OrEmpty(ControllerOf(object));
  return object->body_type() == fb::Body::Workload &&
         !proposal.removed.contains(Cat(View(owner.kind()), "/", object.namespace_name(), "/", View(owner.name())));
}

const BatchContents::Delete* AsNamespaceDelete(const BatchContents::Change& change) {
  const auto* erase = std::get_if<BatchContents::Delete>(&change);
  return erase != nullptr && erase->object.kind == "Namespace" ? erase : nullptr;
}

}  // namespace

bool HoldsOnly(const state::State& state, std::string_view namespace_name, const std::set<std::string>& keys) {
  return std::ranges::includes(keys, ContentsOf(state, namespace_name));
}

void AddCascades(const state::State& state, BatchContents& batch) {
  for (size_t i = 0; i < batch.changes.size(); ++i) {
    const BatchContents::Delete* erase = AsNamespaceDelete(batch.changes[i]);
    if (erase == nullptr || !erase->options.cascade) continue;
    std::vector<BatchContents::Change> contents;
    for (const std::string& key : ContentsOf(state, erase->object.name)) {
      contents.emplace_back(BatchContents::Delete{RefOfManifestKey(key), {}, false, {erase->options.force}, true});
    }
    batch.changes.insert(batch.changes.begin() + i + 1, std::move_iterator(contents.begin()),
                         std::move_iterator(contents.end()));
  }
}

absl::Status CheckNamespacesAreEmpty(const state::State& state, const Proposal& proposal) {
  for (const BatchContents::Change& change : proposal.batch.changes) {
    const BatchContents::Delete* erase = AsNamespaceDelete(change);
    if (erase == nullptr) continue;
    for (const std::string& key : ContentsOf(state, erase->object.name)) {
      if (!KeepsRunning(state, proposal, key)) continue;
      return absl::InvalidArgumentError(Cat(Describe(erase->object), " still holds ", Describe(RefOfManifestKey(key)),
                                            "; delete that too, or delete with --cascade"));
    }
  }
  return absl::OkStatus();
}

}  // namespace berth::intake
