// The engine's own form of a filter or score plugin, which works on all nodes at once.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/cluster/cluster.h"
#include "engine/devices/pod_claims.h"
#include "engine/framework/kernels.h"
#include "engine/framework/status.h"
#include "engine/volumes/binder.h"

namespace berth::framework {

using cluster::NodeInfo;
using cluster::NodeSet;
using cluster::Slot;

struct Profile;

// What the plugins of one attempt share.
struct Context {
  const cluster::Shape& shape() const { return *pod.shape; }
  const fb::PodSpec& spec() const { return pod.shape->spec(); }
  cluster::NodeTable& nodes() const { return cluster.nodes(); }
  // A status with a reason in the plugin's own words.
  Status Say(Status::Code code, std::string text);
  // Null if the pod has no claims.
  const volumes::PodVolumes* claims();
  // Null if it has no ResourceClaims, and asks for no extended resource that a DeviceClass serves.
  devices::PodClaims* device_claims();

  cluster::Cluster& cluster;
  const volumes::VolumeCache& volumes;
  const cluster::Pod& pod;
  const Profile& profile;
  // PreFilter may narrow these. The rest "didn't satisfy" the plugins in `narrowed_by`.
  NodeSet eligible;
  std::vector<std::string_view> narrowed_by;
  std::vector<std::string> texts;
  std::optional<volumes::PodVolumes> pod_volumes;
  std::unique_ptr<devices::PodClaims> pod_claims;
};

// The weighted sum of plugins' scores, by slot. It means something for feasible nodes only.
class Scores {
 public:
  void Reset(size_t stride);
  void set_weight(int32_t weight) { weight_ = weight; }

  // Each takes scores from 0 to 100.
  void AddToAll(int32_t score) { everywhere_ += int64_t{score} * weight_; }
  void Add(Slot slot, int32_t score) { Totals()[slot] += score * weight_; }
  // `scores` must last until the next Reset.
  void Add(const std::vector<int32_t>& scores) { columns_.push_back({scores.data(), weight_}); }

  // Zeroed room for raw scores, which the calls below read.
  std::span<double> StartRaw();
  Range RawRange(const NodeSet& nodes) const { return kernels_.range(raw_.data(), nodes.words()); }
  void AddRaw(const Normalization& how) { kernels_.add_normalized(raw_.data(), how, weight_, Totals()); }
  // Normalises each raw score to a percentage of the highest; with `reverse`, to 100 minus that.
  void AddRawAsShareOfMax(const NodeSet& feasible, bool reverse);

  int64_t Total(Slot slot) const;
  // The feasible node with the highest total. A tie goes to the lowest slot.
  Slot Best(const NodeSet& feasible);
  const Kernels& kernels() const { return kernels_; }

 private:
  std::span<int32_t> Totals() {
    totals_.resize(stride_);
    return totals_;
  }

  const Kernels& kernels_ = BestKernels();
  size_t stride_ = 0;
  // A node's total is the sum of the members below. For most pods only two plugins' scores differ between nodes, so
  // those are kept by reference, and `totals_` is never filled.
  int64_t everywhere_ = 0;
  std::vector<WeightedScores> columns_;
  std::vector<int32_t> totals_;
  std::vector<double> raw_;
  int32_t weight_ = 1;
};

// A plugin's members are its state for the attempt under way, and its caches. Filters read the live cluster, so they
// see what a trial has changed since PreFilter.
class Plugin {
 public:
  struct Traits {
    std::string name;
    // What can end a rejection.
    cluster::Events wake_on = 0;
    // Its verdict depends on nothing but the pod's shape and that one node.
    bool node_local = false;
    bool filters = false;
    bool scores = false;
  };

  explicit Plugin(Traits traits) : traits_(std::move(traits)) {}
  virtual ~Plugin() = default;
  const Traits& traits() const { return traits_; }

  // Skip: every node passes, whatever a trial does.
  virtual Status PreFilter(Context& /*context*/) { return Status::Skip(); }
  virtual Status Check(Context& /*context*/, const NodeInfo& /*node*/) { return {}; }
  // Erases the nodes that Check rejects. Fails only with an error.
  virtual Status Filter(Context& context, NodeSet& nodes) { return CheckEach(context, nodes, nodes); }
  virtual void PodMoved(Context& /*context*/, const cluster::Pod& /*pod*/, const NodeInfo& /*node*/, bool /*added*/) {}
  virtual Status PostFilter(Context& /*context*/, std::string& /*nominated_node*/) { return Status::Skip(); }
  // Skip: it gives no score for this pod.
  virtual Status Score(Context& /*context*/, const NodeSet& /*feasible*/, Scores& /*scores*/) { return Status::Skip(); }
  // Adds what the pod is to be promised on a node that it has passed. Each kind of promise has a cluster::Ledger.
  virtual void Reserve(Context& /*context*/, const NodeInfo& /*node*/, cluster::Reservation& /*reservation*/) {}
  // For a score plugin: may put the devices that the node reaches in the order in which the pod is to get them.
  virtual void OrderDevices(Context& /*context*/, const NodeInfo& /*node*/,
                            std::vector<const devices::Device*>& /*devices*/) {}
  // After no node has passed: adds to `idle` what one of the pod's claims should give up, and returns a clause for the
  // pod's message. Either may be empty.
  virtual std::string Reclaim(Context& /*context*/, cluster::Reservation& /*idle*/) { return {}; }
  // More about its rejection of the node than the reason says; or empty.
  virtual std::string Explain(Context& /*context*/, const NodeInfo& /*node*/) { return {}; }
  virtual void EndAttempt() {}

  // Adds the resources that must be free on a node for it to pass a pod of this shape. Bounds are worked out from
  // these, to avoid running the filters where they cannot pass.
  virtual void AddRoomNeeded(const cluster::Shape& /*shape*/, cluster::RequestList& /*needed*/) const {}
  // It rejects every node that has none of these anchors (see cluster/node_selection.h). Empty if it has no such rule.
  virtual std::vector<std::string> Anchors(cluster::Cluster& /*cluster*/, const cluster::Shape& /*shape*/) const {
    return {};
  }
  // Whether its configuration has it read labels of nodes that no pod names.
  virtual bool ReadsOwnNodeLabels() const { return false; }

  // Whether it will go on rejecting the pod on every node until an object changes, whatever other pods do.
  virtual bool Blocks(const volumes::VolumeCache& /*volumes*/, const cluster::Pod& /*waiting*/) const { return false; }

  // Whether the placing or removal of a pod like `other` could end this plugin's rejection of a pod like `waiting`.
  virtual bool Counts(const cluster::Cluster& /*cluster*/, const cluster::Shape& /*waiting*/,
                      const cluster::Shape& /*other*/) const {
    return false;
  }

 protected:
  // Implements Filter by calling Check on `suspects` alone, when no other node can fail.
  Status CheckEach(Context& context, const NodeSet& suspects, NodeSet& nodes);

 private:
  Traits traits_;
};

// A filter whose rejections are all known in PreFilter, and do not depend on other pods.
class StaticFilter : public Plugin {
 public:
  StaticFilter(std::string name, Reason reason, bool scores)
      : Plugin({std::move(name), cluster::kNodeChanged, true, true, scores}), reason_(reason) {}

  Status PreFilter(Context& context) override {
    rejected_ = Rejected(context);
    return rejected_.empty() ? Status::Skip() : Status();
  }
  Status Check(Context& /*context*/, const NodeInfo& node) override {
    return rejected_.contains(node.slot) ? Status::Unresolvable(reason_) : Status();
  }
  Status Filter(Context& /*context*/, NodeSet& nodes) override {
    nodes -= rejected_;
    return {};
  }

 protected:
  virtual NodeSet Rejected(Context& context) = 0;

 private:
  Reason reason_;
  NodeSet rejected_;
};

}  // namespace berth::framework
