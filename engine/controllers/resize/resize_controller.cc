// A pod whose resize waits counts as the greater of what it has and what it wants. So room that comes free on its node
// is kept from new pods until there is enough.
#include "engine/controllers/resize/resize_controller.h"

namespace berth::controllers {
namespace {

using cluster::Requests;

fb::Resize ResizeOf(const Pod& pod) { return pod.shape->spec().resize(); }

class ResizeController final : public Controller {
 public:
  explicit ResizeController(Wiring& wiring) : Controller(wiring) {
    wiring.OnSettled(fb::EffectType::Resize, std::bind_front(&ResizeController::Settle, this));
  }

  void Reconcile(const Changes& changes) override {
    cluster::Cluster& cluster = state_.cluster();
    if (!cluster.has_resizes() || state_.header().paused) return;
    std::set<const Pod*, cluster::ByArrival> pods;
    const auto add = [&](const Pod* pod) {
      if (pod != nullptr && ResizeOf(*pod) != fb::Resize::None) pods.insert(pod);
    };
    if (changes.everything) cluster.ForEachPod([&](const Pod& pod) { add(&pod); });
    for (const state::PodChange& change : changes.pods) add(cluster.FindPod(change.key));
    for (const cluster::Symbol& name : changes.wake.nodes) {
      if (const cluster::NodeInfo* node = cluster.nodes().Find(name.text())) std::ranges::for_each(node->pods, add);
    }
    std::vector<const Pod*> in_order(pods.begin(), pods.end());
    std::ranges::stable_sort(in_order, std::greater<>(), &Pod::priority);
    for (const Pod* pod : in_order) Review(*pod);
  }

 private:
  void Review(const Pod& pod) {
    // It will start with what its spec says, or has ended.
    if (!pod.may_be_running()) return actions_.SetResize(pod, fb::Resize::None);
    if (!pod.bound() || pod.terminating() || !pod.node->exists() || ResizeOf(pod) == fb::Resize::Declined) return;
    if (ResizeOf(pod) != fb::Resize::InProgress) actions_.SetResize(pod, Judge(pod));
    if (ResizeOf(pod) != fb::Resize::InProgress || state_.effects().ResizeOf(pod) != 0) return;
    actions_.Open({.type = fb::EffectType::Resize, .pod = &pod, .node = pod.node->name});
    actions_.AddHistory(pod, "resizing", pod.node->name.text());
  }

  fb::Resize Judge(const Pod& pod) const {
    cluster::Cluster& cluster = state_.cluster();
    const Requests has(cluster.symbols(), cluster.names(), pod.shape->spec(), Requests::Counting::kGranted);
    const Requests wants(cluster.symbols(), cluster.names(), pod.shape->spec(), Requests::Counting::kGreater);
    fb::Resize verdict = fb::Resize::InProgress;
    for (const auto& [resource, amount] : std::span(wants.taken).first(wants.real_count)) {
      const int64_t growth = amount - has.Of(resource);
      if (growth <= 0) continue;
      const int64_t allocatable = pod.node->resource(resource).allocatable;
      if (amount > allocatable && !pod.shape->spec().node_deferred()) return fb::Resize::Infeasible;
      if (cluster.Granted(*pod.node, resource) + growth > allocatable) verdict = fb::Resize::Deferred;
    }
    return verdict;
  }

  void Settle(EffectId id, bool done, const std::string& reason) {
    const Pod& pod = *state_.effects().Find(id)->pod;
    actions_.Close(id);
    actions_.SetResize(pod, done ? fb::Resize::None : fb::Resize::Declined);
    actions_.AddHistory(pod, done ? "resized" : "resize refused", pod.assigned_node().text(), reason);
  }
};

}  // namespace

std::unique_ptr<Controller> MakeResizeController(Wiring& wiring) {
  return wiring.state.settings().resizes ? std::make_unique<ResizeController>(wiring) : nullptr;
}

}  // namespace berth::controllers
