#include "engine/controllers/nodes/failing_nodes.h"

namespace berth::controllers {
namespace {

// By "Kind/namespace/name/node": the workload's failures there since its last success, and when they are forgotten.
constexpr state::NoteTable<int64_t> kNodeFailures{{"node-failures"}};
constexpr state::TimerKind kForgetFailures{{"node-failures"}, state::Clock::kRetry};
// One failure may be chance.
constexpr int64_t kFailuresToAvoid = 2;
// Longer than the six minutes that a Job may wait between two pods.
constexpr int64_t kRememberFailuresMs = 600'000;

class FailingNodeController final : public Controller, public lifecycle::PodObserver {
 public:
  explicit FailingNodeController(Wiring& wiring) : Controller(wiring) {
    actions_.pods().AddObserver(*this);
    wiring.OnTimer(kForgetFailures,
                   [this](const std::string& subject) { actions_.DeleteNote(kNodeFailures, subject); });
    state_.framework().failing_nodes = [this](const cluster::Shape& shape) { return FailingNodes(shape); };
  }

  void Reconcile(const Changes& changes) override {
    if (changes.objects.empty() || !state_.notes().HasAny(kNodeFailures)) return;
    std::vector<std::string> subjects;
    for (const std::string& key : changes.objects) {
      if (state_.catalog().Find(key) != nullptr) continue;
      state_.notes().ForEach(kNodeFailures, key + "/",
                             [&](std::string_view subject, int64_t) { subjects.emplace_back(subject); });
    }
    for (const std::string& subject : subjects) Forget(subject);
  }

 private:
  // Null if it is not stored, or has no choice of nodes. A CronJob answers for its Jobs, each of which may fail only
  // once.
  const StoredObject* WorkloadOf(const cluster::Shape& shape) const {
    if (shape.record().owner() == nullptr || shape.IsOwnedBy("DaemonSet")) return nullptr;
    const auto find = [&](const fb::OwnerReference& owner) {
      return state_.catalog().Find(Cat(View(owner.kind()), "/", shape.namespace_name.text(), "/", View(owner.name())));
    };
    const StoredObject* owner = find(*shape.record().owner());
    const fb::OwnerReference* above = owner != nullptr ? ControllerOf(*owner) : nullptr;
    const StoredObject* top = above != nullptr ? find(*above) : nullptr;
    return top != nullptr ? top : owner;
  }

  cluster::NodeSet FailingNodes(const cluster::Shape& shape) const {
    cluster::NodeSet nodes;
    const bool any = shape.record().owner() != nullptr && state_.notes().HasAny(kNodeFailures);
    const StoredObject* workload = any ? WorkloadOf(shape) : nullptr;
    if (workload == nullptr) return nodes;
    const std::string prefix = ManifestKeyOf(*workload) + "/";
    // An earlier release disarms the timer and leaves the note, so only a note with a timer counts.
    state_.timers().ForEach(kForgetFailures, prefix, [&](std::string_view subject) {
      const cluster::NodeInfo* node = state_.cluster().nodes().Find(subject.substr(prefix.size()));
      if (node != nullptr && FailuresOf(subject) >= kFailuresToAvoid) nodes.Insert(node->slot);
    });
    return nodes;
  }

  int64_t FailuresOf(std::string_view subject) const {
    return std::clamp<int64_t>(state_.notes().Find(kNodeFailures, subject).value_or(0), 0, kFailuresToAvoid);
  }

  void Forget(std::string_view subject) {
    actions_.CancelTimer(kForgetFailures, subject);
    actions_.DeleteNote(kNodeFailures, subject);
  }

  // No failures stands for a success.
  void Count(const Pod& pod, int64_t failures) {
    const StoredObject* workload = pod.assigned_node() ? WorkloadOf(*pod.shape) : nullptr;
    if (workload == nullptr) return;
    const std::string subject = Cat(ManifestKeyOf(*workload), "/", pod.assigned_node().text());
    if (failures == 0) return Forget(subject);
    const int64_t before = FailuresOf(subject);
    actions_.PutNote(kNodeFailures, subject, before + failures);
    actions_.SetTimer(kForgetFailures, subject, kRememberFailuresMs);
    if (before < kFailuresToAvoid && before + failures >= kFailuresToAvoid)
      actions_.AddHistory(*workload, "avoiding", Cat("its pods keep failing on node ", pod.assigned_node().text()));
  }

  void AfterFinishing(const Pod& pod) override {
    if (pod.phase == fb::PodPhase::Succeeded) {
      if (state_.notes().HasAny(kNodeFailures)) Count(pod, 0);
    } else if (!pod.terminating()) {
      // One that was asked to stop is mostly reported as failed too.
      Count(pod, 1);
    }
  }

  // A pod that restarts its containers never fails, but is deleted or evicted in the end. In a rollout, its template is
  // the likelier cause.
  void BeforeRemoval(const Pod& pod) override {
    if (pod.finished() || !pod.unready || !pod.trouble) return;
    const state::OpenEffect* evict = state_.effects().Find(pod.evict_effect);
    if (evict != nullptr && evict->reason != fb::EvictReason::Requested) return;
    int64_t restarts = 0;
    for (const fb::ContainerStatus* container : Each(pod.trouble->containers())) restarts += container->restarts();
    if (restarts > 0) Count(pod, restarts);
  }
};

}  // namespace

std::unique_ptr<Controller> MakeFailingNodeController(Wiring& wiring) {
  return std::make_unique<FailingNodeController>(wiring);
}

}  // namespace berth::controllers
