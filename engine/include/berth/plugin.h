// The scheduling framework's extension points, and extenders.
//
// Plugins and extenders are called with the scheduler's lock held, and must not call the Scheduler. A view lasts for
// the call; a copy of one lasts for the PluginAttempt that was given it. Only berth makes views. An error, or an
// exception, fails that pod's attempt under the plugin's name, and nothing else.
#pragma once

#include <absl/status/statusor.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "berth/batch.h"

namespace berth {

class PodView {
 public:
  std::string_view namespace_name() const;
  std::string_view name() const;
  std::string_view uid() const;
  int32_t priority() const;
  std::optional<std::string_view> label(std::string_view key) const;
  std::optional<std::string_view> annotation(std::string_view key) const;
  // Millicores for "cpu"; otherwise whole units.
  int64_t request(std::string_view resource) const;
  // The manifest as it was applied. Reads the store.
  absl::StatusOr<std::string> json() const;

 private:
  friend struct ViewMaker;
  PodView(const void* cluster, const void* pod) : cluster_(cluster), pod_(pod) {}

  const void* cluster_;
  const void* pod_;
};

class NodeView {
 public:
  std::string_view name() const;
  std::optional<std::string_view> label(std::string_view key) const;
  std::optional<std::string_view> annotation(std::string_view key) const;
  int64_t allocatable(std::string_view resource) const;
  int64_t requested(std::string_view resource) const;
  // Bound and assumed, and as a trial has left them, in order of arrival.
  std::vector<PodView> pods() const;
  absl::StatusOr<std::string> json() const;

 private:
  friend struct ViewMaker;
  NodeView(const void* cluster, const void* node) : cluster_(cluster), node_(node) {}

  const void* cluster_;
  const void* node_;
};

class ClusterView {
 public:
  std::vector<NodeView> nodes() const;
  std::optional<NodeView> node(std::string_view name) const;

 private:
  friend struct ViewMaker;
  explicit ClusterView(const void* cluster) : cluster_(cluster) {}

  const void* cluster_;
};

struct Verdict {
  enum class Code { kOk, kSkip, kWait, kUnschedulable, kUnresolvable, kError };

  static Verdict Ok() { return {}; }
  // From PreFilter or PreScore: leave out this plugin's Filter or Score.
  static Verdict Skip() { return {Code::kSkip, {}, {}}; }
  // From Permit: hold the room until Scheduler::Allow, Scheduler::Reject or the timeout.
  static Verdict Wait(std::chrono::milliseconds timeout) { return {Code::kWait, {}, timeout}; }
  // Evicting pods may help.
  static Verdict Unschedulable(std::string reason) { return {Code::kUnschedulable, std::move(reason), {}}; }
  // It would not.
  static Verdict Unresolvable(std::string reason) { return {Code::kUnresolvable, std::move(reason), {}}; }
  static Verdict Error(std::string reason) { return {Code::kError, std::move(reason), {}}; }

  Code code = Code::kOk;
  std::string reason;
  std::chrono::milliseconds timeout{};
};

// One plugin's part in one attempt to place one pod. Its members are the plugin's state for that attempt.
// It must change nothing outside itself: Explain and trials use it too.
class PluginAttempt {
 public:
  virtual ~PluginAttempt() = default;

  // Setting `only_nodes` narrows the nodes that are filtered.
  virtual Verdict PreFilter(std::optional<std::vector<std::string>>& /*only_nodes*/) { return {}; }
  // A trial has put another pod on a node, or taken one off. Each is undone by the other.
  virtual void AddPod(const PodView& /*other*/, const NodeView& /*node*/) {}
  virtual void RemovePod(const PodView& /*other*/, const NodeView& /*node*/) {}
  virtual Verdict Filter(const NodeView& /*node*/) { return {}; }
  // No node fits, and preemption has not helped. Ok, with `nominated_node` set, keeps that node's room for the pod.
  virtual Verdict PostFilter(std::string& /*nominated_node*/) { return Verdict::Unschedulable(""); }
  virtual Verdict PreScore(std::span<const NodeView> /*feasible*/) { return {}; }
  virtual absl::StatusOr<int64_t> Score(const NodeView& /*node*/) { return 0; }
  // Must leave every score between 0 and 100.
  virtual Verdict NormalizeScores(std::span<int64_t> /*scores*/) { return {}; }
};

// Override what you need. A plugin runs in every profile that does not disable it.
class Plugin {
 public:
  // What can turn this plugin's rejection into a fit.
  enum Dependency : uint32_t { kNodes = 1, kPods = 2, kVolumes = 4, kEverything = ~0U };

  virtual ~Plugin() = default;

  virtual std::string name() const = 0;
  // Pods that this plugin rejected are woken by these changes alone.
  virtual uint32_t dependencies() const { return kEverything; }
  // Called at Open for each profile that has `args` for this plugin under pluginConfig.
  virtual absl::Status Configure(std::string_view /*profile*/, std::string_view /*args_json*/) { return {}; }

  // Anything but Ok keeps the pod from being tried, until it or a dependency changes.
  virtual Verdict PreEnqueue(const PodView& /*pod*/) { return {}; }
  // Used only if the configuration enables this plugin under queueSort. Must be a strict weak order.
  virtual bool Less(const PodView& a, const PodView& b) const { return a.priority() > b.priority(); }

  // Null if the plugin neither filters nor scores this pod.
  virtual std::unique_ptr<PluginAttempt> Begin(const PodView& /*pod*/, const ClusterView& /*cluster*/) {
    return nullptr;
  }

  // Called again at Open for every pod that is still assumed.
  virtual Verdict Reserve(const PodView& /*pod*/, std::string_view /*node*/) { return {}; }
  // The pod is no longer assumed, and was not bound. May be called without a Reserve before it.
  virtual void Unreserve(const PodView& /*pod*/, std::string_view /*node*/) {}
  virtual Verdict Permit(const PodView& /*pod*/, std::string_view /*node*/) { return {}; }
  // The last word before the bind effect is made.
  virtual Verdict PreBind(const PodView& /*pod*/, std::string_view /*node*/) { return {}; }
  // The bind is done, and on disk.
  virtual void PostBind(const PodView& /*pod*/, std::string_view /*node*/) {}
};

// Leave unset the callbacks that do not apply.
struct Extender {
  // Nodes that are left out pass.
  using Rejections = std::map<std::string, Verdict>;
  // By node.
  struct Victims : std::map<std::string, std::vector<PodView>> {
    using map::map;
    using map::operator=;

    // By node: how many of its victims a disruption budget protects. Changing this has no effect.
    std::map<std::string, int> budget_violations;
  };

  std::string name;
  int64_t weight = 1;
  // An error from `filter` or `preempt` passes over the extender, and does not fail the attempt.
  bool ignorable = false;
  // If any are named, the extender sees only pods that ask for one. True: NodeResourcesFit leaves it to the extender.
  std::map<std::string, bool> managed_resources;

  std::function<absl::StatusOr<Rejections>(const PodView&, std::span<const NodeView>)> filter;
  // Scores by node. They should be from 0 to 10, but others count as they are. An error leaves them out, as in
  // kube-scheduler.
  std::function<absl::StatusOr<std::map<std::string, int64_t>>(const PodView&, std::span<const NodeView>)> prioritize;
  // May drop candidate nodes, and victims from those that it keeps.
  std::function<absl::Status(const PodView&, Victims&)> preempt;
  // Carries out bind effects in the host's place, without the lock, once they are on disk. The outcome settles the
  // effect; the host is offered it only after kSent.
  std::function<Outcome(const Effect&, std::string& reason)> bind;
};

}  // namespace berth
