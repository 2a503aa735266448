// The pods that a deleted workload has left. Like a keeper, it is only a cache, by which those that have not changed
// are not looked at again.
#pragma once

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "engine/controllers/workloads/ownership.h"

namespace berth::workloads {

class Remains {
 public:
  // `key` is the workload's "Kind/namespace/name".
  Remains(cluster::Cluster& cluster, std::string key, std::string uid, bool with_strays)
      : cluster_(cluster), key_(std::move(key)), uid_(std::move(uid)), with_strays_(with_strays) {
    const auto [namespace_name, name] = SplitKey(SplitKey(key_).second);
    std::vector<const Pod*> pods;
    AddPodsOf(cluster_, key_, uid_, pods);
    if (with_strays_) AddStrayPodsOf(cluster_, namespace_name, name, {}, pods);
    for (const Pod* pod : pods) Touch(pod->key);
  }

  void Touch(const std::string& pod_key) { touched_.insert(pod_key); }

  // Those of its pods that are new or have been touched since the last call, oldest first.
  std::vector<const Pod*> TakeTouched() {
    std::vector<const Pod*> pods;
    for (const std::string& pod_key : std::exchange(touched_, {})) {
      const Pod* pod = cluster_.FindPod(pod_key);
      if (pod != nullptr && Has(*pod->shape)) {
        pod_keys_.insert(pod_key);
        pods.push_back(pod);
      } else {
        pod_keys_.erase(pod_key);
      }
    }
    std::ranges::sort(pods, cluster::ByArrival());
    return pods;
  }

  // As of the last TakeTouched.
  bool empty() const { return pod_keys_.empty(); }
  bool with_strays() const { return with_strays_; }

 private:
  bool Has(const cluster::Shape& shape) const {
    const auto [namespace_name, name] = SplitKey(SplitKey(key_).second);
    return NamesOwner(shape, key_, uid_) || (with_strays_ && shape.namespace_name.text() == namespace_name &&
                                             IsStrayOf(cluster_.catalog(), shape, name));
  }

  cluster::Cluster& cluster_;
  const std::string key_;
  const std::string uid_;
  const bool with_strays_;
  std::unordered_set<std::string> pod_keys_;
  std::unordered_set<std::string> touched_;
};

}  // namespace berth::workloads
