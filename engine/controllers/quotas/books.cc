#include "engine/controllers/quotas/books.h"

namespace berth::quotas {

std::optional<GangId> GangIdOf(const Pod& pod) {
  const fb::Membership* membership = pod.shape->spec().group();
  if (membership == nullptr) return std::nullopt;
  return GangId(cluster::GroupKey(membership->dialect(), pod.namespace_name(), cluster::RootName(*membership)),
                SubgroupOf(pod));
}

Charge Book::ChargeOf(const std::string& key) const {
  const auto found = entries_.find(key);
  return found == entries_.end() ? Charge() : found->second.charge->first;
}

void Book::Set(const std::string& key, Charge charge, std::optional<GangId> gang) {
  Erase(key);
  Add(charge, 1, total_);
  Entry entry{charges_.try_emplace(std::move(charge)).first};
  ++entry.charge->second;
  if (gang) {
    entry.gang = gangs_.try_emplace(*std::move(gang)).first;
    ++(*entry.gang)->second;
  }
  entries_.emplace(key, entry);
}

void Book::Erase(const std::string& key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  const auto [charge, gang] = found->second;
  Add(charge->first, -1, total_);
  if (--charge->second == 0) charges_.erase(charge);
  if (gang && --(*gang)->second == 0) gangs_.erase(*gang);
  entries_.erase(found);
}

void Books::Open(const std::set<std::string, std::less<>>& namespaces) {
  // They join the others only when they are complete, since memory may run out during a read.
  std::map<std::string, Book, std::less<>> opened;
  for (const std::string& name : namespaces) {
    if (!books_.contains(name)) opened.try_emplace(name);
  }
  if (opened.empty()) return;
  state_.cluster().ForEachPod([&](const Pod& pod) {
    if (const auto book = opened.find(pod.namespace_name()); book != opened.end()) Enter(pod, book->second);
  });
  state_.ForEachObject([&](const StoredObject& object) {
    if (const auto book = opened.find(object.namespace_name()); book != opened.end())
      book->second.Set(ManifestKeyOf(object), ChargeOfObject(object));
  });
  books_.merge(opened);
}

const Book* Books::Find(std::string_view namespace_name) const {
  const auto found = books_.find(namespace_name);
  return found == books_.end() ? nullptr : &found->second;
}

void Books::Enter(const Pod& pod, Book& book) const {
  const auto find = [&](const std::string& key) { return state_.FindObject(key); };
  book.Set(Cat("Pod/", pod.key), ChargeOfPod(state_.cluster(), pod, find),
           pod.finished() ? std::nullopt : GangIdOf(pod));
}

void Books::Enter(const std::string& manifest_key, Book& book) const {
  const StoredObject* object = state_.FindObject(manifest_key);
  object != nullptr ? book.Set(manifest_key, ChargeOfObject(*object)) : book.Erase(manifest_key);
}

// A pod is charged for its own claims until they exist, so the two are always looked at together.
void Books::RefreshPod(std::string_view pod_key) {
  const auto book = books_.find(SplitKey(pod_key).first);
  if (book == books_.end()) return;
  const Pod* pod = state_.cluster().FindPod(pod_key);
  if (pod == nullptr) return book->second.Erase(Cat("Pod/", pod_key));
  Enter(*pod, book->second);
  for (const std::string& claim : OwnClaimsOf(*pod)) Enter(claim, book->second);
}

void Books::RefreshObject(const std::string& manifest_key) {
  const auto [kind, path] = SplitKey(manifest_key);
  const auto book = books_.find(SplitKey(path).first);
  if (book == books_.end() || kind == "Pod") return;
  Enter(manifest_key, book->second);
  const StoredObject* object = state_.FindObject(manifest_key);
  const fb::OwnerReference* owner = object == nullptr ? nullptr : ControllerOf(*object);
  if (owner != nullptr && View(owner->kind()) == "Pod") RefreshPod(Cat(book->first, "/", View(owner->name())));
}

}  // namespace berth::quotas
