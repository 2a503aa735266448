// Unschedulable pods by how much they need, so that the first one that needs no more than there is can be found
// without looking at the others.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>
#include <absl/functional/function_ref.h>

#include <memory>
#include <string>

#include "engine/queue/order.h"

namespace berth::queue {

using Amounts = absl::InlinedVector<int64_t, 5>;

// What an unschedulable pod needs, if it is to be found by that and not by the events of nodes.
struct Need {
  // Pods with the same key have the same anchors, and amounts that measure the same things.
  std::string class_key;
  Amounts amounts;
  // Only a node with one of these can help. If there are none, any can.
  std::vector<std::string> anchors;
};

// kube-scheduler's order.
inline auto RankOf(const Pod& pod) { return std::pair(-int64_t{pod.priority()}, PlaceOf(pod)); }

// The pods with one class key, by RankOf. It is a treap in which each subtree knows the least of each amount, so a
// search passes over the subtrees where every pod needs too much.
class WaitClass {
 public:
  // If it holds for some amounts, it must hold for all smaller ones.
  using Test = absl::FunctionRef<bool(const Amounts&)>;

  const Pod& any() const { return *root_->pod; }
  bool empty() const { return root_ == nullptr; }
  // Of each amount. It must not be empty.
  const Amounts& least() const { return root_->least; }

  void Insert(const Pod& pod, const Amounts& amounts);
  void Erase(const Pod& pod) { Erase(root_, pod); }
  // Visits in order the pods whose amounts are `available`, until `visit` returns false.
  void ForEachWith(Test available, absl::FunctionRef<bool(const Pod&)> visit) const {
    Visit(root_.get(), available, visit);
  }

 private:
  struct Item;
  using Tree = std::unique_ptr<Item>;
  struct Item {
    const Pod* pod;
    uint64_t weight;
    Amounts amounts;
    Amounts least;
    Tree left;
    Tree right;
  };

  static void Refresh(Item& item);
  // Into the pods before `pod`, and the rest.
  static std::pair<Tree, Tree> Split(Tree tree, const Pod& pod);
  static Tree Join(Tree left, Tree right);
  static void Erase(Tree& tree, const Pod& pod);
  static bool Visit(const Item* item, Test available, absl::FunctionRef<bool(const Pod&)> visit);

  Tree root_;
};

class WaitIndex {
 public:
  bool contains(const Pod& pod) const { return class_of_.contains(&pod); }
  size_t size() const { return class_of_.size(); }
  // In order of arrival.
  std::vector<const Pod*> Pods() const;
  size_t class_count() const { return classes_.size(); }
  // Those that a node with these anchors could help, in no useful order.
  std::vector<const WaitClass*> ClassesFor(const std::vector<std::string>& anchors) const;

  // The pod's rank must not change until it is erased.
  void Insert(const Pod& pod, Need need);
  // Does nothing if it is not there.
  void Erase(const Pod& pod);

 private:
  struct Entry {
    WaitClass pods;
    std::vector<std::string> anchors;
  };

  absl::node_hash_map<std::string, Entry> classes_;
  absl::flat_hash_map<const Pod*, std::pair<const std::string, Entry>*> class_of_;
  // A class without anchors is under the empty one.
  absl::flat_hash_map<std::string, absl::flat_hash_set<const WaitClass*>> by_anchor_;
};

}  // namespace berth::queue
