// The part of the node controller that acts on the word that a node runs nothing. Only that word, or the host's own
// for each pod, frees the names and volumes of a silent node's pods.
#include "engine/controllers/nodes/node_controller.h"

namespace berth::controllers {

void NodeController::Dismiss(const Pod& pod, FenceResult& result) {
  const state::OpenEffect* evict = state_.effects().Find(pod.evict_effect);
  const bool unwanted = pod.deletion_time || (evict != nullptr && evict->reason == fb::EvictReason::Requested);
  const bool mirror = FindLabel(pod.shape->record().annotations(), "kubernetes.io/config.mirror").has_value();
  const bool lone = pod.shape->record().owner() == nullptr && !mirror;
  if (pod.assumed != nullptr && !unwanted) {
    actions_.pods().Release(pod, "released", "its node was fenced");
    result.requeued.push_back(state::RefOf(pod));
  } else if (lone && !unwanted) {
    actions_.Requeue(pod, "its node was fenced");
    result.requeued.push_back(state::RefOf(pod));
  } else {
    result.deleted.push_back(state::RefOf(pod));
    actions_.pods().Remove(pod, "its node was fenced");
  }
}

absl::StatusOr<FenceResult> NodeController::Fence(std::string_view name) {
  const cluster::NodeInfo* node = state_.cluster().nodes().FindOrPlaceholder(name);
  if (node == nullptr) return absl::NotFoundError(Cat("Node ", name, " not found, and no pod is on it"));
  const std::vector<const Pod*> pods = cluster::PodsOn(*node);
  if (node->exists()) {
    // So that its next heartbeat is taken as its return.
    heartbeats_.Remove(name);
    if ((node->spec().troubles() & schema::kFenced) == 0) actions_.AddHistory(node->object, "fenced");
    actions_.Update(node->object, [](fb::BodyUnion& body) { body.AsNode()->troubles |= schema::kFenced; });
    std::vector<const Pod*> nominees = node->nominated;
    std::ranges::sort(nominees, cluster::ByArrival());
    for (const Pod* nominee : nominees) {
      actions_.pods().ClearNomination(*nominee);
      actions_.pods().Wake(*nominee);
    }
  }
  FenceResult result;
  for (const Pod* pod : pods) Dismiss(*pod, result);
  return result;
}

// As in Kubernetes, the taint means this only on a node that is not Ready, and spares the pods that tolerate it.
void NodeController::HeedOutOfService(const cluster::NodeInfo& node) {
  const auto& taints = Each(node.spec().taints());
  const auto taint = std::find_if(taints.begin(), taints.end(),
                                  [](const fb::Taint* own) { return View(own->key()) == schema::kOutOfServiceTaint; });
  if (taint == taints.end()) return;
  FenceResult unheeded;
  for (const Pod* pod : cluster::PodsOn(node)) {
    const bool stays =
        cluster::Tolerates(pod->shape->spec(), schema::kOutOfServiceTaint, View(taint->value()), taint->effect());
    if (!stays || pod->terminating()) Dismiss(*pod, unheeded);
  }
}

}  // namespace berth::controllers
