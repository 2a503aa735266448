// Labels, and the selectors that pick pods by them.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "engine/cluster/index/symbol.h"
#include "schema/labels.h"

namespace berth::cluster {

class Labels {
 public:
  using Label = std::pair<Symbol, Symbol>;

  Labels() = default;
  Labels(SymbolTable& symbols, const FlatLabels* labels);
  explicit Labels(std::vector<Label> labels) : labels_(std::move(labels)) {}

  // Null if there is no such label.
  const Symbol* Find(const Symbol& key) const {
    for (const Label& label : labels_) {
      if (label.first == key) return &label.second;
    }
    return nullptr;
  }
  auto begin() const { return labels_.begin(); }
  auto end() const { return labels_.end(); }
  bool empty() const { return labels_.empty(); }
  bool operator==(const Labels&) const = default;

 private:
  std::vector<Label> labels_;
};

class Selector {
 public:
  struct Requirement {
    Symbol key;
    fb::Operator op;
    std::vector<Symbol> values;
  };

  // Matches everything.
  Selector() = default;
  // A null selector matches nothing.
  Selector(SymbolTable& symbols, const fb::LabelSelector* selector);

  void Require(Requirement requirement) { requirements_.push_back(std::move(requirement)); }
  void RequireAll(SymbolTable& symbols, const FlatLabels* labels);
  void RequireAll(const Selector& other);

  bool Matches(const Labels& labels) const;
  bool matches_everything() const { return !nothing_ && requirements_.empty(); }
  // A requirement that one of a few labels be there, by which indexes find the selector; or null.
  const Requirement* Anchor() const;
  // Selectors that append the same are equal.
  void AppendKey(std::string& key) const;

 private:
  bool nothing_ = false;
  std::vector<Requirement> requirements_;
};

// Picks pods by namespace and labels.
struct PodSelector {
  void AppendKey(std::string& key) const;

  std::vector<Symbol> namespaces;
  std::optional<Selector> namespace_selector;
  Selector labels;
};

inline void AppendNumber(std::string& key, uint64_t number) {
  key.append(reinterpret_cast<const char*>(&number), sizeof(number));
}

// Finds the few of many selectors that might match a set of labels.
template <typename Item>
class SelectorIndex {
 public:
  void Insert(const Selector& selector, Item* item) {
    ForEachKey(selector, [&](const Key& key) { buckets_[key].push_back(item); });
  }
  void Erase(const Selector& selector, Item* item) {
    ForEachKey(selector, [&](const Key& key) {
      std::erase(buckets_[key], item);
      if (buckets_[key].empty()) buckets_.erase(key);
    });
  }
  void Clear() { buckets_.clear(); }

  // Visits each at most once, in no useful order.
  template <typename Visitor>
  void ForEachCandidate(const Labels& labels, Visitor visit) const {
    if (buckets_.empty()) return;
    const auto visit_bucket = [&](const Key& key) {
      if (const auto found = buckets_.find(key); found != buckets_.end()) {
        for (Item* item : found->second) visit(*item);
      }
    };
    visit_bucket(kUnanchored);
    for (const auto& [key, value] : labels) visit_bucket({key.id(), value.id()});
  }

 private:
  using Key = std::pair<uint64_t, uint64_t>;
  static constexpr Key kUnanchored{0, 0};

  template <typename Visitor>
  static void ForEachKey(const Selector& selector, Visitor visit) {
    const Selector::Requirement* anchor = selector.Anchor();
    if (anchor == nullptr) return visit(kUnanchored);
    for (const Symbol& value : anchor->values) visit({anchor->key.id(), value.id()});
  }

  absl::flat_hash_map<Key, std::vector<Item*>> buckets_;
};

}  // namespace berth::cluster
