// The reference model's own picture of a cluster.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace berth::model {

inline constexpr char kHostname[] = "kubernetes.io/hostname";
inline constexpr char kZone[] = "topology.kubernetes.io/zone";
inline constexpr char kGpu[] = "example.com/gpu";

using Labels = std::map<std::string, std::string>;
using Names = std::vector<std::string>;
// Millicores for "cpu"; otherwise whole units.
using Amounts = std::map<std::string, int64_t>;

struct Requirement {
  std::string key;
  std::string op;
  Names values;
};

struct Selector {
  bool empty() const { return labels.empty() && expressions.empty(); }

  Labels labels;
  std::vector<Requirement> expressions;
};

struct NodeTerm {
  std::vector<Requirement> expressions;
  // On metadata.name.
  std::vector<Requirement> fields;
  // Zero if it is required.
  int weight = 0;
};

struct Taint {
  std::string key;
  std::string value;
  std::string effect;
};

struct Toleration {
  std::string key;
  // Unset: any.
  std::optional<std::string> value;
  std::string effect;
};

struct Node {
  std::string name;
  Labels labels;
  Amounts allocatable;
  std::vector<Taint> taints;
  bool unschedulable = false;
  // Sizes in bytes.
  Amounts images;
};

struct Port {
  int number = 0;
  std::string protocol = "TCP";
  std::string address = "0.0.0.0";
};

struct Container {
  enum Kind { kMain, kInit, kSidecar };

  Kind kind = kMain;
  std::string image = "app";
  Amounts requests;
  std::vector<Port> ports;
};

struct PodTerm {
  bool anti = false;
  // Zero if it is required.
  int weight = 0;
  std::string topology_key;
  std::optional<Selector> selector;
  Names namespaces;
  std::optional<Selector> namespace_selector;
  Names match_keys;
  Names mismatch_keys;
};

struct Spread {
  bool hard = true;
  std::string topology_key;
  int max_skew = 1;
  std::optional<Selector> selector;
  int min_domains = 1;
  bool honor_affinity = true;
  bool honor_taints = false;
  Names match_keys;
};

struct Disk {
  std::string name;
  bool read_only = false;
};

struct Pod {
  std::string key() const { return namespace_name + "/" + name; }
  bool pending() const { return node.empty() && !finished; }
  bool terminating() const { return deleting || evicting; }

  std::string namespace_name = "default";
  std::string name;
  Labels labels;
  Labels annotations;
  // As the manifest has it.
  std::string node_name;
  int32_t priority = 0;
  bool preempts = true;
  std::vector<Container> containers;
  Amounts overhead;
  Labels node_selector;
  std::vector<NodeTerm> node_affinity;
  std::vector<Toleration> tolerations;
  std::vector<PodTerm> affinity;
  std::vector<Spread> spread;
  Names claims;
  std::vector<Disk> disks;
  // A PodGroup of scheduling.k8s.io.
  std::string group;
  // In minutes, below 60.
  std::optional<int> start_time;
  bool deleting = false;
  bool finished = false;

  // What has become of it.
  int arrival = 0;
  std::string node;
  std::string nominated;
  bool assumed = false;
  bool evicting = false;
  // While it is assumed: volumes by claim name.
  Labels promised;
  // The same while it is nominated, against pods that are no more important.
  Labels held;
};

struct Volume {
  std::string name;
  Labels labels;
  std::string storage_class;
  int64_t capacity = 0;
  std::set<std::string> modes;
  std::vector<NodeTerm> node_affinity;
  bool csi = false;
  // It has been bound, and so is never free again.
  bool used = false;
};

// Its class waits for the first consumer and provisions nothing.
struct Claim {
  std::string key() const { return namespace_name + "/" + name; }

  std::string namespace_name;
  std::string name;
  std::string storage_class;
  int64_t size = 0;
  std::string mode;
  std::optional<Selector> selector;
  std::string volume;
  // It has been deleted, and stays for as long as a placed pod mounts it.
  bool deleting = false;
};

struct Service {
  std::string namespace_name;
  Labels selector;
};

struct Budget {
  std::string namespace_name;
  Selector selector;
  int allowed = 0;
};

struct Configuration {
  std::string strategy = "LeastAllocated";
  // Weights.
  Amounts scored = {{"cpu", 1}, {"memory", 1}};
  // Utilization and score, for RequestedToCapacityRatio.
  std::map<int64_t, int64_t> shape;
  Names balanced = {"cpu", "memory"};
  int hard_affinity_weight = 1;
  bool ignore_existing_preferences = false;
  // Unset: the system's.
  std::optional<std::vector<Spread>> default_spread;
  std::vector<NodeTerm> added_affinity;
  Amounts weights = {{"TaintToleration", 3},   {"NodeAffinity", 2},     {"NodeResourcesFit", 1},
                     {"PodTopologySpread", 2}, {"InterPodAffinity", 2}, {"NodeResourcesBalancedAllocation", 1},
                     {"ImageLocality", 1}};
};

// Pods and claims are by "namespace/name", and the rest by name.
struct World {
  bool IsMounted(const Claim& claim) const {
    return std::ranges::any_of(pods, [&](const auto& entry) {
      const Pod& pod = entry.second;
      return !pod.node.empty() && !pod.finished && pod.namespace_name == claim.namespace_name &&
             std::ranges::count(pod.claims, claim.name) > 0;
    });
  }

  Configuration configuration;
  std::map<std::string, Node> nodes;
  std::map<std::string, Pod> pods;
  std::map<std::string, Labels> namespaces;
  std::map<std::string, Service> services;
  std::map<std::string, Budget> budgets;
  std::map<std::string, Volume> volumes;
  std::map<std::string, Claim> claims;
  // How many CSI volumes each node can attach.
  Amounts attach_limits;
};

}  // namespace berth::model
