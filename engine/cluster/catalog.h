// The objects that are only looked up: classes, budgets, namespaces, Services, workloads, PodGroups and the rest.
#pragma once

#include <map>
#include <string>

#include "engine/cluster/index/selector.h"

namespace berth::cluster {

class Catalog {
 public:
  explicit Catalog(SymbolTable& symbols) : symbols_(symbols) {}

  // Keys are "Kind/namespace/name".
  void Set(std::string_view key, StoredObject object);
  void Remove(std::string_view key);

  const StoredObject* Find(std::string_view key) const;
  const StoredObject* Find(std::string_view kind, std::string_view namespace_name, std::string_view name) const {
    return Find(Cat(kind, "/", namespace_name, "/", name));
  }

  // In key order.
  template <typename Visitor>
  void ForEach(std::string_view prefix, Visitor visit) const {
    for (auto at = objects_.lower_bound(prefix); at != objects_.end() && at->first.starts_with(prefix); ++at) {
      visit(at->second);
    }
  }

  // The objects of one kind whose controller is `owner`, a "Kind/namespace/name" with that UID. In key order.
  std::vector<const StoredObject*> ControlledBy(std::string_view owner, std::string_view uid,
                                                std::string_view kind) const;

  // A namespace that has no object has its name label all the same.
  bool Selects(const PodSelector& selector, const Symbol& namespace_name, const Labels& labels) const;

  std::vector<std::string> Kinds() const;
  size_t size() const { return objects_.size(); }
  // Changes whenever an object does.
  uint64_t version() const { return version_; }

 private:
  SymbolTable& symbols_;
  std::map<std::string, StoredObject, std::less<>> objects_;
  // By the key and UID of the controller, and then the object's own key.
  std::map<std::string, const StoredObject*> controlled_;
  absl::flat_hash_map<Symbol, Labels> namespace_labels_;
  uint64_t version_ = 0;
};

}  // namespace berth::cluster
