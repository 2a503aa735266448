#include "engine/cluster/catalog.h"

namespace berth::cluster {
namespace {

// Empty if it has no controller.
std::string ControlledKey(std::string_view key, const StoredObject& object) {
  const fb::OwnerReference* owner = ControllerOf(object);
  if (owner == nullptr) return {};
  return Cat(View(owner->kind()), "/", object.namespace_name(), "/", View(owner->name()), "/", View(owner->uid()), "/",
             key);
}

}  // namespace

void Catalog::Set(std::string_view key, StoredObject object) {
  if (object->body_type() == fb::Body::Namespace) {
    namespace_labels_[symbols_.Intern(object.name())] = Labels(symbols_, object.metadata().labels());
  }
  if (const StoredObject* old = Find(key)) controlled_.erase(ControlledKey(key, *old));
  const StoredObject& stored = objects_.insert_or_assign(std::string(key), std::move(object)).first->second;
  if (ControllerOf(stored) != nullptr) controlled_.emplace(ControlledKey(key, stored), &stored);
  ++version_;
}

void Catalog::Remove(std::string_view key) {
  const auto found = objects_.find(key);
  if (found == objects_.end()) return;
  if (found->second->body_type() == fb::Body::Namespace) namespace_labels_.erase(symbols_.Find(found->second.name()));
  controlled_.erase(ControlledKey(key, found->second));
  objects_.erase(found);
  ++version_;
}

const StoredObject* Catalog::Find(std::string_view key) const {
  const auto found = objects_.find(key);
  return found == objects_.end() ? nullptr : &found->second;
}

std::vector<const StoredObject*> Catalog::ControlledBy(std::string_view owner, std::string_view uid,
                                                       std::string_view kind) const {
  std::vector<const StoredObject*> objects;
  const std::string prefix = Cat(owner, "/", uid, "/", kind, "/");
  for (auto at = controlled_.lower_bound(prefix); at != controlled_.end() && at->first.starts_with(prefix); ++at) {
    objects.push_back(at->second);
  }
  return objects;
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
