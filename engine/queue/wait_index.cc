#include "engine/queue/wait_index.h"

#include <absl/hash/hash.h>

namespace berth::queue {

void WaitClass::Refresh(Item& item) {
  item.least = item.amounts;
  for (const Item* child : {item.left.get(), item.right.get()}) {
    for (size_t i = 0; child != nullptr && i < item.least.size(); ++i)
      item.least[i] = std::min(item.least[i], child->least[i]);
  }
}

std::pair<WaitClass::Tree, WaitClass::Tree> WaitClass::Split(Tree tree, const Pod& pod) {
  if (tree == nullptr) return {};
  const bool before = RankOf(*tree->pod) < RankOf(pod);
  Tree& divided = before ? tree->right : tree->left;
  auto [left, right] = Split(std::move(divided), pod);
  divided = std::move(before ? left : right);
  Refresh(*tree);
  (before ? left : right) = std::move(tree);
  return {std::move(left), std::move(right)};
}

WaitClass::Tree WaitClass::Join(Tree left, Tree right) {
  if (left == nullptr) return right;
  if (right == nullptr) return left;
  if (left->weight > right->weight) {
    left->right = Join(std::move(left->right), std::move(right));
    Refresh(*left);
    return left;
  }
  right->left = Join(std::move(left), std::move(right->left));
  Refresh(*right);
  return right;
}

void WaitClass::Insert(const Pod& pod, const Amounts& amounts) {
  // The weight decides only the tree's shape, so it may differ between runs.
  auto item = std::make_unique<Item>(Item{&pod, absl::HashOf(pod.arrival), amounts, amounts});
  auto [left, right] = Split(std::move(root_), pod);
  root_ = Join(Join(std::move(left), std::move(item)), std::move(right));
}

void WaitClass::Erase(Tree& tree, const Pod& pod) {
  if (tree->pod == &pod) {
    tree = Join(std::move(tree->left), std::move(tree->right));
    return;
  }
  Erase(RankOf(pod) < RankOf(*tree->pod) ? tree->left : tree->right, pod);
  Refresh(*tree);
}

bool WaitClass::Visit(const Item* item, Test available, absl::FunctionRef<bool(const Pod&)> visit) {
  if (item == nullptr || !available(item->least)) return true;
  return Visit(item->left.get(), available, visit) && (!available(item->amounts) || visit(*item->pod)) &&
         Visit(item->right.get(), available, visit);
}

std::vector<const Pod*> WaitIndex::Pods() const {
  std::vector<const Pod*> pods;
  pods.reserve(class_of_.size());
  for (const auto& [pod, entry] : class_of_) pods.push_back(pod);
  std::ranges::sort(pods, cluster::ByArrival());
  return pods;
}

std::vector<const WaitClass*> WaitIndex::ClassesFor(const std::vector<std::string>& anchors) const {
  std::vector<const WaitClass*> classes;
  const auto add = [&](const std::string& anchor) {
    const auto found = by_anchor_.find(anchor);
    if (found != by_anchor_.end()) classes.insert(classes.end(), found->second.begin(), found->second.end());
  };
  add("");
  std::ranges::for_each(anchors, add);
  return classes;
}

void WaitIndex::Insert(const Pod& pod, Need need) {
  const auto [at, added] = classes_.try_emplace(std::move(need.class_key));
  Entry& entry = at->second;
  if (added) {
    entry.anchors = std::move(need.anchors);
    if (entry.anchors.empty()) entry.anchors.emplace_back();
    for (const std::string& anchor : entry.anchors) by_anchor_[anchor].insert(&entry.pods);
  }
  entry.pods.Insert(pod, need.amounts);
  class_of_[&pod] = &*at;
}

void WaitIndex::Erase(const Pod& pod) {
  const auto found = class_of_.find(&pod);
  if (found == class_of_.end()) return;
  auto& [key, entry] = *found->second;
  class_of_.erase(found);
  entry.pods.Erase(pod);
  if (!entry.pods.empty()) return;
  for (const std::string& anchor : entry.anchors) {
    const auto filed = by_anchor_.find(anchor);
    if (filed != by_anchor_.end() && filed->second.erase(&entry.pods) > 0 && filed->second.empty())
      by_anchor_.erase(filed);
  }
  classes_.erase(classes_.find(key));
}

}  // namespace berth::queue
