// Which plugins run at each extension point, for the pods of one schedulerName.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "engine/framework/host_plugin.h"
#include "schema/config/configuration.h"

namespace berth::framework {

inline constexpr std::string_view kNaglfarPlugin = "naglfar-scheduler";
inline constexpr std::string_view kDynamicResourcesPlugin = "DynamicResources";

// A verdict for each node, good for as long as the pod's shape and the node's stamp are the same.
template <typename Value>
class NodeMemo {
 public:
  uint64_t key() const { return key_; }
  // Forgets everything if the key is not the last one.
  void Use(uint64_t key, size_t stride) {
    if (std::exchange(key_, key) != key) entries_.clear();
    entries_.resize(stride);
  }

  template <typename Compute>
  const Value& Get(const NodeInfo& node, bool reusable, Compute compute) {
    auto& [stamp, value] = entries_[node.slot];
    if (!reusable || stamp != node.stamp) {
      value = compute();
      stamp = reusable ? node.stamp : 0;
    }
    return value;
  }

 private:
  uint64_t key_ = 0;
  std::vector<std::pair<uint64_t, Value>> entries_;
};

struct Profile {
  struct Scorer {
    Plugin* plugin;
    int32_t weight;
  };
  // With its default weight.
  using Registration = std::pair<std::unique_ptr<Plugin>, int32_t>;

  // `builtins` are in kube-scheduler's order. InvalidArgument names a plugin that is unknown.
  static absl::StatusOr<std::unique_ptr<Profile>> Make(const schema::ProfileConfiguration& configuration,
                                                       std::vector<Registration> builtins,
                                                       const std::vector<std::shared_ptr<berth::Plugin>>& hosts);

  // What must be free on a node for a pod of this shape to pass the filters.
  cluster::RequestList RoomNeeded(const cluster::Shape& shape) const {
    cluster::RequestList needed;
    for (const Plugin* plugin : filters) plugin->AddRoomNeeded(shape, needed);
    return needed;
  }
  bool MayPreempt(const cluster::Shape& shape) const {
    return preempts && shape.spec().preemption_policy() != fb::PreemptionPolicy::Never;
  }

  std::string name;
  std::optional<int> percentage_of_nodes_to_score;
  schema::GangArgs gang;
  bool honors_gates = true;
  bool preempts = true;
  bool allocates_devices = true;
  // Fuller nodes score higher.
  bool packs = false;
  // Empty for the order by priority.
  std::string queue_sort;

  std::vector<Plugin*> filters;
  std::vector<Scorer> scorers;
  std::vector<HostPlugin*> hosts, pre_enqueue, post_filter, reserve, permit, pre_bind, post_bind;

  std::vector<std::unique_ptr<Plugin>> plugins;
  Scores scores;
  // For the last shapes that fitted nowhere, the latest first.
  std::vector<NodeMemo<Status>> verdicts;
};

}  // namespace berth::framework
