// One try at finding a node for one pod. Scheduling, preemption, gangs and explain all go through this.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "engine/cluster/trial.h"
#include "engine/framework/framework.h"

namespace berth::framework {

// Why no node fits.
struct Diagnosis {
  // How many nodes gave each status.
  class Tally {
   public:
    void Add(const Status& status, int nodes = 1);
    const std::vector<std::pair<Status, int>>& counts() const { return counts_; }
    // What could end these rejections.
    cluster::Events wake_on() const;

   private:
    std::vector<std::pair<Status, int>> counts_;
    size_t last_ = 0;
  };

  Tally tally;
  // The nodes where evicting pods may help.
  NodeSet resolvable;
  // Those where it may help only by freeing devices, which kube-scheduler does not try.
  NodeSet short_of_devices;
};

// Plugins hold the state of the attempt, so only one may exist at a time. It changes nothing that lasts.
class Attempt : public cluster::TrialObserver {
 public:
  // Runs PreFilter. The pod must have a profile, and must not be on a node.
  Attempt(Framework& framework, const cluster::Pod& pod);
  Attempt(const Attempt&) = delete;
  Attempt& operator=(const Attempt&) = delete;
  virtual ~Attempt();

  // Rejects every other node: the pod's gang is in one topology domain.
  void ConfineTo(NodeSet nodes) { domain_ = std::move(nodes); }

  // The pod's nominated node if that fits, else the best feasible one; one that it avoids only if there is no other.
  // Null if there is none, or on an error.
  const NodeInfo* FindNode();

  // The steps of FindNode. With `sample`, stops at as many nodes as the profile asks for.
  NodeSet Feasible(bool sample = false);
  const NodeInfo* Best(const NodeSet& feasible);
  // What each plugin and extender adds to the total of each feasible node.
  void ScoreByPlugin(const NodeSet& feasible, absl::FunctionRef<void(std::string_view, const Scores&)> visit);

  // One node's verdict from the plugins, with the pods that are nominated for it. Given `every`, goes on past the
  // first rejection and lists them all.
  Status Check(const NodeInfo& node, std::vector<Status>* every = nullptr);
  // The steps of Check: place the nominees that the pod must leave room for, and ask the plugins.
  void PlaceNominees(cluster::Trial& trial, const NodeInfo& node) const;
  Status RunFilters(const NodeInfo& node, std::vector<Status>* every = nullptr);
  // The plugins' verdict on the node; or, if they pass it, what an extender said during Feasible.
  Status StatusOf(const NodeInfo& node);
  Diagnosis Diagnose();
  // A node for which a host's PostFilter nominates the pod.
  const NodeInfo* PostFilter();

  std::vector<std::string> Reasons(const Status& status) const;
  // "0/3 nodes are available: 1 Insufficient cpu, 2 node(s) were unschedulable."
  std::string Message(const Diagnosis::Tally& tally) const;
  std::string FitMessage(const Diagnosis& diagnosis) const;
  // What the pod is to be promised with a node that it fits, once the victims have gone.
  cluster::Reservation ReservationOn(const NodeInfo& node, std::span<const cluster::Pod* const> victims = {});
  // After Diagnose. See Plugin::Reclaim.
  std::string Reclaim(cluster::Reservation& idle);
  // More about a rejection of that node than its reasons say; or empty.
  std::string Explain(const Status& status, const NodeInfo& node);
  // Null unless the pod needs devices, and may get them on some node.
  const devices::PodClaims* device_claims() const {
    return context_.pod_claims != nullptr && rejection_.code != Status::kUnresolvable ? context_.pod_claims.get()
                                                                                      : nullptr;
  }

  // A plugin or extender has failed, and with it the attempt.
  const std::string& error() const { return error_; }
  void Fail(std::string_view error);
  // Every verdict depends on nothing but the pod's shape and that one node.
  bool node_local() const { return rejection_.ok() && narrowed_.ok() && !domain_ && filters_are_node_local(); }
  bool filters_are_node_local() const;
  const cluster::Pod& pod() const { return context_.pod; }
  Profile& profile() const { return profile_; }
  Framework& framework() const { return framework_; }

  void PodMoved(const cluster::Pod& pod, const NodeInfo& node, bool added) override;

 private:
  void PreFilter();
  bool Failed(const Status& status);
  void Sample(NodeSet& feasible);
  void RunExtenderFilters(NodeSet& feasible);
  bool ScoreWith(const Extender& extender, const NodeSet& feasible, Scores& scores);
  std::vector<NodeView> Views(const NodeSet& nodes) const;

  Framework& framework_;
  Profile& profile_;
  // For as long as the attempt lasts, frees what is reserved by this pod's nomination and by those of lower priority.
  cluster::Trial lifted_;
  Context context_;
  absl::InlinedVector<Plugin*, 12> active_;
  // From PreFilter: the status of every node, and that of the nodes outside `Context::eligible`.
  Status rejection_;
  Status narrowed_;
  std::optional<NodeSet> domain_;
  std::unordered_map<Slot, Status> extender_rejections_;
  std::string error_;
};

}  // namespace berth::framework
