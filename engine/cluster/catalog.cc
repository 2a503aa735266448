#include "engine/cluster/catalog.h"

namespace berth::cluster {

void Catalog::Set(std::string_view key, StoredObject object) {
  if (object->body_type() == fb::Body::Namespace) {
    namespace_labels_[symbols_.Intern(object.name())] = Labels(symbols_, object.metadata().labels());
  }
  objects_.insert_or_assign(std::string(key), std::move(object));
  ++version_;
}

void Catalog::Remove(std::string_view key) {
  const auto found = objects_.find(key);
  if (found == objects_.end()) return;
  if (found->second->body_type() == fb::Body::Namespace) namespace_labels_.erase(symbols_.Find(found->second.name()));
  objects_.erase(found);
  ++version_;
}

const StoredObject* Catalog::Find(std::string_view key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : &found->second;
}

std::vector<std::string> Catalog::Kinds() const {
  std::vector<std::string> kinds;
  // '0' is the character after '/'.
  for (auto at = objects_.begin(); at != objects_.end(); at = objects_.lower_bound(kinds.back() + '0')) {
    kinds.emplace_back(SplitKey(at->first).first);
  }
  return kinds;
}

bool Catalog::Selects(const PodSelector& selector, const Symbol& namespace_name, const Labels& labels) const {
  if (!selector.labels.Matches(labels)) return false;
  if (std::ranges::count(selector.namespaces, namespace_name) > 0) return true;
  if (!selector.namespace_selector) return false;
  if (const auto found = namespace_labels_.find(namespace_name); found != namespace_labels_.end()) {
    return selector.namespace_selector->Matches(found->second);
  }
  return selector.namespace_selector->Matches(
      Labels({{symbols_.Intern("kubernetes.io/metadata.name"), namespace_name}}));
}

}  // namespace berth::cluster
