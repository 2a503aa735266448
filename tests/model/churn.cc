#include "tests/model/churn.h"

#include <algorithm>
#include <utility>

#include "tests/model/reference/manifests.h"
#include "tests/model/reference/matching.h"

namespace berth::model {
namespace {

constexpr int kTemplates = 6;

void Release(Pod& pod) {
  pod.node.clear();
  pod.promised.clear();
  pod.assumed = pod.evicting = false;
}

// A kubelet admits no second holder of a host port, and the model does not say whom to preempt where there are two.
void DropTakenPorts(const World& world, Pod& pod) {
  std::set<int> taken;
  for (const auto& [key, other] : world.pods) {
    if (other.node != pod.node) continue;
    for (const Container& container : other.containers) {
      for (const Port& port : container.ports) taken.insert(port.number);
    }
  }
  for (Container& container : pod.containers) {
    std::erase_if(container.ports, [&](const Port& port) { return taken.contains(port.number); });
  }
}

}  // namespace

Churn::Churn(Comparison& comparison, Random& random, Generator& generator, int nodes, int backlog)
    : comparison_(comparison),
      world_(comparison.world()),
      random_(random),
      generator_(generator),
      nodes_(nodes),
      backlog_(backlog) {
  for (int i = 0; i < kTemplates; ++i) templates_.push_back(generator_.MakePod());
  for (int i = 0; i < nodes; ++i) {
    const std::string name = "n" + std::to_string(i);
    comparison_.Apply(Manifest(world_.nodes[name] = generator_.MakeNode(name)));
  }
  for (const char* name : {"slow", "fast"}) comparison_.Apply(StorageClassManifest(name));
  for (int i = 0; i < 16 && generator_.features().volumes; ++i) {
    AddVolume();
    AddClaim();
  }
  for (int i = 0; i < 6; ++i) ChangePolicy();
  for (int i = random_.OneOf({0, nodes, 2 * nodes}); i > 0; --i) AddPods(1, 100);
  comparison_.Commit();
}

void Churn::Round() {
  do {
    Change();
    if (random_.Percent(50)) comparison_.Commit();
  } while (random_.Percent(40));
  comparison_.Commit();
  if (random_.Percent(4)) comparison_.Restart();
  while (random_.Percent(30)) Look();
  random_.Percent(50) ? comparison_.ComeToRest() : comparison_.Step(random_.Between(0, 8));
  if (random_.Percent(50)) SettleEffects();
}

void Churn::Change() {
  if (random_.Percent(8)) templates_[random_.Between(0, kTemplates - 1)] = generator_.MakePod();
  // Pods that can never be placed would pile up, and only make the run slow.
  std::map<std::string, const Pod*> pending;
  for (const auto& [key, pod] : world_.pods) {
    if (pod.pending()) pending[key] = &pod;
  }
  while (std::ssize(pending) > backlog_) {
    const Pod& pod = **random_.ValueOf(pending);
    pending.erase(pod.key());
    DeletePod(pod);
  }

  // Keep a long queue long, and let room come free in front of it.
  if (std::ssize(pending) + 8 < backlog_ / 2) return AddPods(3, 0);
  if (const Pod* pod = random_.ValueOf(world_.pods); pending.size() > 8 && !pod->pending()) return DeletePod(*pod);

  const int choice = random_.Between(0, generator_.features().volumes ? 119 : 99);
  if (choice < 33) return AddPods(random_.OneOf({1, 1, 2, 5}), 15);
  if (choice < 48) return UpdatePod();
  if (choice < 66) {
    if (const Pod* pod = random_.ValueOf(world_.pods)) DeletePod(*pod);
    return;
  }
  if (choice < 85) return ChangeNode();
  if (choice < 89) return DeleteNode();
  if (choice < 100) return ChangePolicy();
  if (choice < 108) return AddVolume();
  choice < 114 ? AddClaim() : DeleteStorage();
}

void Churn::Look() {
  const Pod* stored = random_.ValueOf(world_.pods);
  if (random_.Percent(40) && stored != nullptr && !stored->finished && !stored->terminating()) {
    return comparison_.ExplainStored(stored->key());
  }
  Pod pod = Newcomer();
  pod.name = "probe";
  comparison_.ExplainNew(pod);
}

Pod Churn::Newcomer() {
  return random_.Percent(85) ? templates_[random_.Between(0, kTemplates - 1)] : generator_.MakePod();
}

void Churn::AddPods(int count, int bound_percent) {
  const Pod original = Newcomer();
  for (int i = 0; i < count; ++i) {
    Pod pod = original;
    pod.arrival = ++serial_;
    pod.name = "p" + std::to_string(pod.arrival);
    // The node may be full, or not exist.
    if (random_.Percent(bound_percent)) {
      pod.node = pod.node_name = generator_.NodeName();
      DropTakenPorts(world_, pod);
      if (random_.Percent(70)) pod.start_time = random_.Between(0, 9);
    } else if (random_.Percent(5)) {
      pod.nominated = generator_.NodeName();
    }
    comparison_.Apply(Manifest(world_.pods[pod.key()] = pod));
  }
}

void Churn::UpdatePod() {
  Pod* pod = random_.ValueOf(world_.pods);
  if (pod == nullptr) return;
  const bool bound = !pod->node.empty() && !pod->assumed;
  const int choice = random_.Between(0, bound ? 5 : 2);
  if (choice <= 1) pod->labels = generator_.MakePodLabels();
  if (choice == 2) pod->tolerations.push_back(generator_.MakeToleration());
  if (choice == 3) pod->start_time = random_.Between(0, 9);
  if (choice == 4) pod->deleting = true;
  if (choice == 5) pod->finished = true;
  if (bound && random_.Percent(30)) pod->node_name = pod->node;
  comparison_.Apply(Manifest(*pod));
}

void Churn::DeletePod(const Pod& pod) {
  comparison_.Delete({"Pod", pod.namespace_name, pod.name});
  world_.pods.erase(pod.key());
}

void Churn::ChangeNode() {
  const Node fresh = generator_.MakeNode(generator_.NodeName());
  Node& node = world_.nodes.try_emplace(fresh.name, fresh).first->second;
  const int choice = random_.Between(0, 6);
  if (choice <= 1) node.labels = fresh.labels;
  if (choice == 2) node.taints = fresh.taints;
  if (choice == 3) node.allocatable = fresh.allocatable;
  if (choice == 4) node.unschedulable = !node.unschedulable && random_.Percent(50);
  if (choice == 5) node.images = fresh.images;
  if (choice == 6) node = fresh;
  comparison_.Apply(Manifest(node));
}

void Churn::DeleteNode() {
  const Node* node = random_.ValueOf(world_.nodes);
  if (node == nullptr || std::ssize(world_.nodes) < nodes_ - 2) return;
  const std::string name = node->name;
  for (auto& [key, pod] : world_.pods) {
    if (pod.assumed && pod.node == name) Release(pod);
    if (pod.nominated == name) pod.nominated.clear();
  }
  comparison_.Delete({"Node", "", name});
  world_.nodes.erase(name);
}

void Churn::ChangePolicy() {
  const Generator::Features& features = generator_.features();
  const int choice = random_.Between(0, 3);
  const std::string name = choice == 0 ? generator_.Namespace() : random_.Name("policy", 3);
  if (choice == 0 && random_.Percent(20) && world_.namespaces.erase(name) > 0) {
    // A Namespace cannot go without its pods.
    for (const auto& [key, pod] : std::map(world_.pods)) {
      if (pod.namespace_name == name) DeletePod(pod);
    }
    comparison_.Delete({"Namespace", "", name});
  } else if (choice == 0) {
    comparison_.Apply(NamespaceManifest(name, world_.namespaces[name] = {{"team", random_.OneOf({"x", "y"})}}));
  } else if (choice == 1 && world_.services.contains(name)) {
    comparison_.Delete({"Service", world_.services.extract(name).mapped().namespace_name, name});
  } else if (choice == 1 && features.spread) {
    const Labels selector = random_.OneOf<Labels>({{{"app", random_.Name("a", 3)}}, {{"tier", random_.Name("t", 2)}}});
    comparison_.Apply(Manifest(name, world_.services[name] = {generator_.Namespace(), selector}));
  } else if (choice == 2 && world_.budgets.contains(name)) {
    comparison_.Delete({"PodDisruptionBudget", world_.budgets.extract(name).mapped().namespace_name, name});
  } else if (choice == 2 && features.budgets) {
    comparison_.Apply(Manifest(
        name, world_.budgets[name] = {generator_.Namespace(), generator_.MakePodSelector(), random_.Between(0, 2)}));
  } else if (choice == 3 && features.volumes) {
    for (int i = 0; i <= nodes_ / 4; ++i) {
      const std::string node = generator_.NodeName();
      comparison_.Apply(CsiNodeManifest(node, world_.attach_limits[node] = random_.Between(0, 2)));
    }
  }
}

void Churn::AddVolume() {
  const std::string name = "v" + std::to_string(++serial_);
  comparison_.Apply(Manifest(world_.volumes[name] = generator_.MakeVolume(name)));
}

void Churn::AddClaim() {
  Claim claim = generator_.MakeClaim();
  if (world_.claims.contains(claim.key())) return;
  if (random_.Percent(30)) {
    claim.volume = "v" + std::to_string(++serial_);
    Volume& volume = world_.volumes[claim.volume] = generator_.MakeVolume(claim.volume);
    volume.storage_class = claim.storage_class;
    volume.capacity = claim.size;
    volume.modes = {claim.mode};
    volume.used = true;
    comparison_.Apply(Manifest(volume, &claim));
  }
  comparison_.Apply(Manifest(world_.claims[claim.key()] = claim));
}

void Churn::DeleteStorage() {
  if (Claim* claim = random_.ValueOf(world_.claims); claim != nullptr && random_.Percent(60)) {
    comparison_.Delete({"PersistentVolumeClaim", claim->namespace_name, claim->name});
    claim->deleting = true;
    if (!world_.IsMounted(*claim)) world_.claims.erase(claim->key());
  } else if (const Volume* volume = random_.ValueOf(world_.volumes); volume != nullptr && !volume->used) {
    const std::string name = volume->name;
    // The model has no terminating volumes. The simulation in tests/crash does.
    for (const auto& [key, pod] : world_.pods) {
      if (std::ranges::any_of(pod.promised, [&](const auto& promise) { return promise.second == name; })) return;
    }
    comparison_.Delete({"PersistentVolume", "", name});
    world_.volumes.erase(name);
  }
}

void Churn::Confirm(Pod& pod) {
  pod.assumed = false;
  for (const auto& [claim, name] : std::exchange(pod.promised, {})) {
    world_.claims.at(pod.namespace_name + "/" + claim).volume = name;
    Volume& volume = world_.volumes.at(name);
    if (std::exchange(volume.used, true)) continue;
    // Another pod that waits on this claim loses its place if its node has been relabelled since.
    for (auto& [key, other] : world_.pods) {
      const bool shares = other.namespace_name == pod.namespace_name && other.promised.contains(claim);
      if (shares && !MatchesRequired(volume.node_affinity, world_.nodes.at(other.node))) Release(other);
    }
  }
}

void Churn::SettleEffects() {
  for (const Effect& effect : comparison_.OpenEffects()) {
    Pod& pod = world_.pods.at(effect.pod.namespace_name + "/" + effect.pod.name);
    if (random_.Percent(25) || pod.pending()) continue;
    const bool bind = effect.type == EffectType::kBind;
    if (random_.Percent(93)) {
      comparison_.Settle(effect, Outcome::kDone);
      const bool binds_volumes = !pod.promised.empty();
      bind ? Confirm(pod) : static_cast<void>(world_.pods.erase(pod.key()));
      if (binds_volumes) comparison_.Commit();
      continue;
    }
    if (bind) Release(pod);
    pod.evicting = false;
    comparison_.Settle(effect, Outcome::kRefused);
    comparison_.Commit();
    comparison_.AdoptNominations();
    // Long enough for the pod to stop avoiding the node.
    comparison_.Wait(std::chrono::seconds(60));
  }
  comparison_.Commit();
}

}  // namespace berth::model
