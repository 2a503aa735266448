// The default filters, in kube-scheduler's order.
#include <algorithm>
#include <tuple>

#include "tests/model/reference/matching.h"

namespace berth::model {
namespace {

struct Question {
  const World& world;
  const Snapshot& snapshot;
  const Pod& pod;
  const Host& host;
  const Node& node;
};

Verdict Never(const char* reason) { return {{reason}, false}; }
Verdict NotNow(const char* reason) { return {{reason}, true}; }

template <typename Predicate>
bool AnyPlaced(const Snapshot& snapshot, Predicate holds) {
  for (const Host& host : snapshot.hosts) {
    for (const Pod* pod : host.pods) {
      if (holds(*pod, *host.node)) return true;
    }
  }
  return false;
}

// The only nodes that the pod could match, if every required term names its node.
std::optional<std::set<std::string>> NamedNodes(const Pod& pod) {
  std::optional<std::set<std::string>> names;
  for (const NodeTerm& term : pod.node_affinity) {
    if (term.weight != 0) continue;
    std::set<std::string> own;
    for (const Requirement& field : term.fields) {
      if (field.op == "In") own.insert(field.values.front());
    }
    if (own.empty()) return std::nullopt;
    if (!names) names.emplace();
    if (own.size() == 1) names->merge(own);
  }
  return names;
}

const Claim* ClaimOf(const World& world, const Pod& pod, const std::string& name) {
  const auto found = world.claims.find(pod.namespace_name + "/" + name);
  return found == world.claims.end() ? nullptr : &found->second;
}

std::vector<const Volume*> BoundVolumes(const World& world, const Pod& pod) {
  std::vector<const Volume*> volumes;
  for (const std::string& name : pod.claims) {
    const Claim* claim = ClaimOf(world, pod, name);
    if (claim != nullptr && !claim->volume.empty()) volumes.push_back(&world.volumes.at(claim->volume));
  }
  return volumes;
}

std::vector<Port> PortsOf(const Pod& pod) {
  std::vector<Port> ports;
  for (const Container& container : pod.containers) {
    if (container.kind != Container::kInit) ports.insert(ports.end(), container.ports.begin(), container.ports.end());
  }
  return ports;
}

Verdict CheckUnschedulable(const Question& q) {
  const bool passes = !q.node.unschedulable || Tolerates(q.pod, {"node.kubernetes.io/unschedulable", "", "NoSchedule"});
  return passes ? Verdict() : Never("node(s) were unschedulable");
}

Verdict CheckNodeName(const Question& q) {
  const bool passes = q.pod.node_name.empty() || q.pod.node_name == q.node.name;
  return passes ? Verdict() : Never("node(s) didn't match the requested node name");
}

Verdict CheckTaints(const Question& q) {
  return Repels(q.node, q.pod) ? Never("node(s) had untolerated taint(s)") : Verdict();
}

Verdict CheckNodeAffinity(const Question& q) {
  if (!MatchesRequired(q.world.configuration.added_affinity, q.node)) {
    return Never("node(s) didn't match scheduler-enforced node affinity");
  }
  return Selects(q.pod, q.node) ? Verdict() : Never("node(s) didn't match Pod's node affinity/selector");
}

Verdict CheckPorts(const Question& q) {
  for (const Port& wanted : PortsOf(q.pod)) {
    for (const Pod* other : q.host.pods) {
      for (const Port& taken : PortsOf(*other)) {
        if (wanted.number == taken.number && wanted.protocol == taken.protocol &&
            (wanted.address == taken.address || wanted.address == "0.0.0.0" || taken.address == "0.0.0.0")) {
          return NotNow("node(s) didn't have free ports for the requested pod ports");
        }
      }
    }
  }
  return {};
}

Verdict CheckResources(const Question& q) {
  Verdict verdict{{}, true};
  if (std::ssize(q.host.pods) >= AllocatableOf(q.node, "pods")) verdict.reasons.emplace_back("Too many pods");
  for (const std::string resource : {"cpu", "memory", "ephemeral-storage", kGpu}) {
    const Sum wanted = RequestOf(q.pod, resource);
    const int64_t allocatable = AllocatableOf(q.node, resource);
    if (wanted == 0 || wanted + RequestedOn(q.host, resource) <= allocatable) continue;
    verdict.reasons.push_back("Insufficient " + resource);
    if (wanted > allocatable) verdict.resolvable = false;
  }
  return verdict;
}

Verdict CheckDisks(const Question& q) {
  for (const Disk& ours : q.pod.disks) {
    for (const Pod* other : q.host.pods) {
      for (const Disk& theirs : other->disks) {
        if (ours.name == theirs.name && !(ours.read_only && theirs.read_only)) {
          return NotNow("node(s) had no available disk");
        }
      }
    }
  }
  return {};
}

Verdict CheckSoleUse(const Question& q) {
  for (const std::string& name : q.pod.claims) {
    if (ClaimOf(q.world, q.pod, name)->mode != "ReadWriteOncePod") continue;
    const auto mounts = [&](const Pod* other) {
      return other->namespace_name == q.pod.namespace_name && Has(other->claims, name);
    };
    // A pod whose node has been deleted may still be running.
    if (std::ranges::any_of(q.snapshot.strays, mounts) ||
        AnyPlaced(q.snapshot, [&](const Pod& other, const Node&) { return mounts(&other); })) {
      return NotNow(
          "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by "
          "another pod");
    }
  }
  return {};
}

Verdict CheckAttachLimit(const Question& q) {
  if (q.pod.claims.empty() || !q.world.attach_limits.contains(q.node.name)) return {};
  std::set<const Volume*> attached;
  const auto attach = [&](const Pod& pod) {
    for (const Volume* volume : BoundVolumes(q.world, pod)) {
      if (volume->csi) attached.insert(volume);
    }
  };
  for (const Pod* other : q.host.pods) attach(*other);
  const size_t before = attached.size();
  attach(q.pod);
  const bool exceeds = attached.size() > before && std::ssize(attached) > q.world.attach_limits.at(q.node.name);
  return exceeds ? NotNow("node(s) exceed max volume count") : Verdict();
}

Verdict CheckVolumeBinding(const Question& q) {
  Verdict verdict;
  if (!std::ranges::all_of(BoundVolumes(q.world, q.pod),
                           [&](const Volume* volume) { return MatchesRequired(volume->node_affinity, q.node); })) {
    verdict.reasons.emplace_back("node(s) didn't match PersistentVolume's node affinity");
  }
  if (!MatchVolumes(q.world, q.pod, q.node)) {
    verdict.reasons.emplace_back("node(s) didn't find available persistent volumes to bind");
  }
  return verdict;
}

Verdict CheckVolumeZone(const Question& q) {
  const std::string* zone = LabelOf(q.node, kZone);
  for (const Volume* volume : BoundVolumes(q.world, q.pod)) {
    if (zone != nullptr && volume->labels.contains(kZone) && volume->labels.at(kZone) != *zone) {
      return Never("node(s) had no available volume zone");
    }
  }
  return {};
}

Verdict CheckSpread(const Question& q) {
  const std::vector<Spread> constraints = SpreadOf(q.world, q.pod, true);
  for (const Spread& spread : constraints) {
    const std::string* own = LabelOf(q.node, spread.topology_key);
    if (own == nullptr) return Never("node(s) didn't match pod topology spread constraints (missing required label)");
    std::map<std::string, int> counts;
    for (const Host& host : q.snapshot.hosts) {
      if (!HasEveryKey(*host.node, constraints) || !Includes(spread, q.pod, *host.node)) continue;
      counts[*LabelOf(*host.node, spread.topology_key)] += CountOn(host, spread, q.pod);
    }
    int fewest = std::ssize(counts) < spread.min_domains ? 0 : INT32_MAX;
    for (const auto& [domain, count] : counts) fewest = std::min(fewest, count);
    if (counts[*own] + (Matches(spread.selector, q.pod.labels) ? 1 : 0) - fewest > spread.max_skew) {
      return NotNow("node(s) didn't match pod topology spread constraints");
    }
  }
  return {};
}

Verdict CheckPodAffinity(const Question& q) {
  std::vector<const PodTerm*> terms;
  for (const PodTerm& term : q.pod.affinity) {
    if (term.weight == 0 && !term.anti) terms.push_back(&term);
  }
  const auto wanted = [&](const Pod& other) {
    return std::ranges::all_of(terms, [&](const PodTerm* term) { return Selects(q.world, q.pod, *term, other); });
  };
  const auto counts_somewhere = [&](const Pod& other, const Node& node) {
    return wanted(other) &&
           std::ranges::any_of(terms, [&](const PodTerm* term) { return node.labels.contains(term->topology_key); });
  };
  for (const PodTerm* term : terms) {
    const auto beside = [&](const Pod& other, const Node& node) {
      return wanted(other) && SameDomain(node, q.node, term->topology_key);
    };
    if (AnyPlaced(q.snapshot, beside)) continue;
    const bool first_of_its_kind = wanted(q.pod) && !AnyPlaced(q.snapshot, counts_somewhere);
    if (!first_of_its_kind || !q.node.labels.contains(term->topology_key)) {
      return Never("node(s) didn't match pod affinity rules");
    }
  }
  return {};
}

Verdict CheckAntiAffinity(const Question& q) {
  const auto shuns = [&](const Pod& owner, const Pod& target, const Node& node) {
    return std::ranges::any_of(owner.affinity, [&](const PodTerm& term) {
      return term.anti && term.weight == 0 && Selects(q.world, owner, term, target) &&
             SameDomain(node, q.node, term.topology_key);
    });
  };
  if (AnyPlaced(q.snapshot, [&](const Pod& other, const Node& node) { return shuns(q.pod, other, node); })) {
    return NotNow("node(s) didn't match pod anti-affinity rules");
  }
  if (AnyPlaced(q.snapshot, [&](const Pod& other, const Node& node) { return shuns(other, q.pod, node); })) {
    return NotNow("node(s) didn't satisfy existing pods anti-affinity rules");
  }
  return {};
}

Verdict RunFilters(const Question& question) {
  for (const auto filter : {CheckUnschedulable, CheckNodeName, CheckTaints, CheckNodeAffinity, CheckPorts,
                            CheckResources, CheckDisks, CheckSoleUse, CheckAttachLimit, CheckVolumeBinding,
                            CheckVolumeZone, CheckSpread, CheckPodAffinity, CheckAntiAffinity}) {
    if (Verdict verdict = filter(question); !verdict.ok()) return verdict;
  }
  return {};
}

// Volumes by the key of the claim that another pod holds them for.
Labels Promises(const World& world, const Pod& asking) {
  Labels promises;
  for (const auto& [key, pod] : world.pods) {
    for (const auto& [claim, volume] : pod.promised) promises[pod.namespace_name + "/" + claim] = volume;
    if (pod.nominated.empty() || key == asking.key() || pod.priority < asking.priority) continue;
    for (const auto& [claim, volume] : pod.held) promises.try_emplace(pod.namespace_name + "/" + claim, volume);
  }
  return promises;
}

bool Suits(const Volume& volume, const Claim& claim) {
  return !volume.used && volume.storage_class == claim.storage_class && volume.capacity >= claim.size &&
         volume.modes.contains(claim.mode) && (!claim.selector || Matches(claim.selector, volume.labels));
}

}  // namespace

Snapshot::Snapshot(const World& world) : world(world) {
  std::map<std::string, size_t> index;
  for (const auto& [name, node] : world.nodes) {
    index[name] = hosts.size();
    hosts.push_back({&node});
  }
  for (const auto& [key, pod] : world.pods) {
    if (index.contains(pod.nominated)) hosts[index[pod.nominated]].nominated.push_back(&pod);
    if (pod.node.empty() || pod.finished) continue;
    (index.contains(pod.node) ? hosts[index[pod.node]].pods : strays).push_back(&pod);
  }
}

std::string Rejection(const World& world, const Pod& pod) {
  if (const auto names = NamedNodes(pod); names && names->empty()) return "pod affinity terms conflict";
  for (const std::string& name : pod.claims) {
    if (ClaimOf(world, pod, name) == nullptr) return "persistentvolumeclaim \"" + name + "\" not found";
  }
  for (const std::string& name : pod.claims) {
    if (ClaimOf(world, pod, name)->deleting) return "persistentvolumeclaim \"" + name + "\" is being deleted";
  }
  return {};
}

std::optional<Labels> MatchVolumes(const World& world, const Pod& pod, const Node& node) {
  std::vector<const Claim*> unbound;
  for (const std::string& name : pod.claims) {
    if (const Claim* claim = ClaimOf(world, pod, name); claim->volume.empty()) unbound.push_back(claim);
  }
  if (unbound.empty()) return Labels();
  std::ranges::stable_sort(unbound, {}, &Claim::size);

  const Labels promises = Promises(world, pod);
  std::set<std::string> taken;
  for (const auto& [claim, volume] : promises) taken.insert(volume);
  Labels matches;
  for (const Claim* claim : unbound) {
    const auto promise = promises.find(claim->key());
    const Volume* smallest = nullptr;
    for (const auto& [name, volume] : world.volumes) {
      const bool offered =
          promise != promises.end() ? promise->second == name : !taken.contains(name) && Suits(volume, *claim);
      if (!offered || !MatchesRequired(volume.node_affinity, node)) continue;
      if (smallest == nullptr || volume.capacity < smallest->capacity) smallest = &volume;
    }
    if (smallest == nullptr) return std::nullopt;
    taken.insert(matches[claim->name] = smallest->name);
  }
  return matches;
}

Verdict Check(Snapshot& snapshot, const Pod& pod, Host& host) {
  if (const std::string why = Rejection(snapshot.world, pod); !why.empty()) return Never(why.c_str());
  if (const auto names = NamedNodes(pod); names && !names->contains(host.node->name)) {
    return Never("node(s) didn't satisfy plugin(s) [NodeAffinity]");
  }
  const Question question{snapshot.world, snapshot, pod, host, *host.node};
  const size_t present = host.pods.size();
  for (const Pod* other : host.nominated) {
    if (other != &pod && other->priority >= pod.priority) host.pods.push_back(other);
  }
  Verdict with_nominated = host.pods.size() > present ? RunFilters(question) : Verdict();
  host.pods.resize(present);
  return with_nominated.ok() ? RunFilters(question) : with_nominated;
}

}  // namespace berth::model
