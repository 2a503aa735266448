#include "engine/volumes/volume_cache.h"

#include "schema/base/assertions.h"
#include "schema/kinds.h"

namespace berth::volumes {
namespace {

template <typename Map>
const typename Map::mapped_type* FindIn(const Map& map, std::string_view key) {
  const auto found = map.find(ToAbsl(key));
  return found == map.end() ? nullptr : &found->second;
}

template <typename Map, typename Key>
void File(Map& sets, const Key& key, const Volume& volume, bool add) {
  VolumeSet& set = sets[key];
  if (add) {
    set.insert(&volume);
  } else {
    set.erase(&volume);
    if (set.empty()) sets.erase(key);
  }
}

std::vector<Symbol> PinnedHostnames(cluster::SymbolTable& symbols, const fb::NodeSelector* affinity) {
  std::vector<Symbol> hostnames;
  for (const fb::NodeSelectorTerm* term : Each(OrEmpty(affinity).node_selector_terms())) {
    const auto& expressions = Each(term->match_expressions());
    if (expressions.size() != 1 || Each(term->match_fields()).size() != 0 || expressions[0]->op() != fb::Operator::In ||
        View(expressions[0]->key()) != cluster::kHostnameLabel) {
      return {};
    }
    for (const flatbuffers::String* value : Each(expressions[0]->values())) {
      hostnames.push_back(symbols.Intern(View(value)));
    }
  }
  return hostnames;
}

std::string ReachOf(const fb::NodeSelector* affinity) {
  if (affinity == nullptr) return {};
  std::string reach;
  const auto append = [&](const auto* requirements) {
    reach += '|';
    for (const fb::Requirement* requirement : Each(requirements)) {
      reach += Cat(";", View(requirement->key()), " ", static_cast<int>(requirement->op()));
      for (const flatbuffers::String* value : Each(requirement->values()))
        reach += Cat(" ", value->size(), ":", View(value));
    }
  };
  for (const fb::NodeSelectorTerm* term : Each(affinity->node_selector_terms())) {
    append(term->match_expressions());
    append(term->match_fields());
  }
  return reach + '.';
}

}  // namespace

std::string Volume::ClaimKey() const {
  const fb::ClaimReference* reference = spec().claim_ref();
  if (reference == nullptr) return {};
  const std::string_view namespace_name = View(reference->namespace_name());
  return Cat(namespace_name.empty() ? "default" : namespace_name, "/", View(reference->name()));
}

bool RefersTo(const Volume& volume, const Claim& claim) {
  if (volume.ClaimKey() != claim.key) return false;
  const std::string_view uid = View(volume.spec().claim_ref()->uid());
  return uid.empty() ? volume.spec().phase() != fb::VolumePhase::Released : uid == claim.object.uid();
}

void VolumeCache::SetVolume(std::string_view name, std::optional<StoredObject> object) {
  if (const auto old = volumes_.find(ToAbsl(name)); old != volumes_.end()) {
    Index(old->second, false);
    volumes_.erase(old);
  }
  if (!object) return;
  Volume& volume = volumes_[ToAbsl(name)];
  volume.object = *std::move(object);
  volume.labels = cluster::Labels(cluster_.symbols(), volume.object.metadata().labels());
  volume.capacity = volume.spec().capacity();
  volume.hostnames = PinnedHostnames(cluster_.symbols(), volume.spec().node_affinity());
  if (volume.hostnames.empty()) volume.reach = ReachOf(volume.spec().node_affinity());
  Index(volume, true);
}

void VolumeCache::Index(const Volume& volume, bool add) {
  const fb::PersistentVolume& spec = volume.spec();
  if (spec.claim_ref() != nullptr) return File(by_claim_ref_, volume.ClaimKey(), volume, add);
  const bool available = spec.phase() == fb::VolumePhase::Unset || spec.phase() == fb::VolumePhase::Available;
  if (!available || volume.object.metadata().deletion_timestamp()) return;

  const absl::string_view class_name = ToAbsl(View(spec.storage_class_name()));
  FreeVolumes& free = free_[class_name];
  for (const Symbol& hostname : volume.hostnames) File(free.by_hostname, hostname, volume, add);
  if (volume.hostnames.empty()) File(free.by_reach, volume.reach, volume, add);
  if (add) {
    free.all.insert(&volume);
  } else {
    free.all.erase(&volume);
    if (free.all.empty()) free_.erase(class_name);
  }
}

void VolumeCache::SetClaim(std::string_view key, std::optional<StoredObject> object) {
  if (const auto old = claims_.find(ToAbsl(key)); old != claims_.end()) {
    claims_by_volume_name_.erase({std::string(old->second.volume_name()), old->first});
    unbound_.erase(old->first);
    claims_.erase(old);
  }
  if (!object) return;
  const Claim& claim = claims_[ToAbsl(key)] = {std::string(key), *std::move(object)};
  if (!claim.volume_name().empty()) claims_by_volume_name_.emplace(claim.volume_name(), claim.key);
  if (!claim.is_bound()) unbound_.insert(claim.key);
}

// They would give one claim different volumes, or two claims the same.
bool VolumeCache::Clash(const cluster::Pod& pod, const cluster::Promise& promise, const cluster::Pod& nominee,
                        const cluster::Promise& held) const {
  const bool same_claim = promise.claim == held.claim && pod.namespace_name() == nominee.namespace_name();
  return same_claim != (promise.target == held.target);
}

void VolumeCache::Hold(const cluster::Pod& pod, const cluster::Promise& promise, const Symbol& node) {
  const std::string key = Cat(pod.namespace_name(), "/", promise.claim);
  Promised& promised = promises_[key];
  if (promised.holders++ > 0) return;
  promised.volume = promise.target;
  promised.node = node;
  if (!promise.target.empty()) promised_to_[promise.target] = key;
}

void VolumeCache::Release(const cluster::Pod& pod, const cluster::Promise& promise) {
  const auto promised = promises_.find(Cat(pod.namespace_name(), "/", promise.claim));
  BERTH_ASSERT(promised != promises_.end(), "only a promise that is held is released");
  if (--promised->second.holders > 0) return;
  if (PromisedTo(promised->second.volume) == promised->first) promised_to_.erase(promised->second.volume);
  promises_.erase(promised);
}

cluster::Events VolumeCache::ObjectChanged(const StoredObject& object, bool removed) {
  if (View(object->kind()) == "VolumeAttachment") {
    const std::string name(object.name());
    const auto old = attachment_nodes_.extract(name);
    if (old) attachments_.erase({old.mapped(), name});
    if (!removed) {
      const std::string node(View(object.body<fb::VolumeAttachment>().node_name()));
      attachment_nodes_[name] = node;
      attachments_[{node, name}] = &object;
    }
    return old && (removed || old.mapped() != attachment_nodes_[name]) ? cluster::kVolumesChanged : 0;
  }
  const schema::Kind* kind = schema::FindKind(View(object->kind()));
  return kind != nullptr && kind->about_storage ? cluster::kVolumesChanged : 0;
}

void VolumeCache::ForEachClaimHelped(std::string_view target, absl::FunctionRef<void(std::string_view)> visit) const {
  const Volume* volume = FindVolume(target);
  if (volume == nullptr) return;
  for (const Claim* claim : ClaimsNaming(target)) visit(claim->key);
  if (const std::string_view claim = PromisedTo(target); !claim.empty()) visit(claim);
  if (volume->spec().claim_ref() != nullptr) return visit(volume->ClaimKey());
  for (const std::string& key : unbound_) {
    if (FindClaim(key)->class_name() == View(volume->spec().storage_class_name())) visit(key);
  }
}

void VolumeCache::ForEachAttachment(std::string_view node,
                                    absl::FunctionRef<void(std::string_view, const Volume&)> visit) const {
  if (attachments_.empty()) return;
  for (auto at = attachments_.lower_bound({std::string(node), ""}); at != attachments_.end() && at->first.first == node;
       ++at) {
    const auto& attachment = at->second->body<fb::VolumeAttachment>();
    if (const Volume* volume = FindVolume(View(attachment.volume_name()))) visit(View(attachment.attacher()), *volume);
  }
}

const Volume* VolumeCache::FindVolume(std::string_view name) const { return FindIn(volumes_, name); }
const Claim* VolumeCache::FindClaim(std::string_view key) const { return FindIn(claims_, key); }
const Promised* VolumeCache::FindPromise(std::string_view claim_key) const { return FindIn(promises_, claim_key); }

std::string_view VolumeCache::PromisedTo(std::string_view volume) const {
  const std::string* claim = FindIn(promised_to_, volume);
  return claim == nullptr ? std::string_view() : *claim;
}

const VolumeSet& VolumeCache::VolumesNaming(std::string_view claim_key) const {
  static const VolumeSet kNone;
  const VolumeSet* found = FindIn(by_claim_ref_, claim_key);
  return found == nullptr ? kNone : *found;
}

std::vector<const Claim*> VolumeCache::ClaimsNaming(std::string_view volume) const {
  std::vector<const Claim*> claims;
  for (auto at = claims_by_volume_name_.lower_bound({std::string(volume), ""});
       at != claims_by_volume_name_.end() && at->first == volume; ++at) {
    claims.push_back(FindClaim(at->second));
  }
  return claims;
}

const FreeVolumes& VolumeCache::Free(std::string_view class_name) const {
  static const FreeVolumes kNone;
  const FreeVolumes* found = FindIn(free_, class_name);
  return found == nullptr ? kNone : *found;
}

const fb::StorageClass* VolumeCache::ClassOf(const Claim& claim) const {
  const StoredObject* object = cluster_.catalog().Find("StorageClass", "", claim.class_name());
  return object == nullptr ? nullptr : &object->body<fb::StorageClass>();
}

bool Claim::is_bound() const {
  return !volume_name().empty() && (object.body<fb::PersistentVolumeClaim>().phase() == fb::ClaimPhase::Bound ||
                                    FindLabel(object.metadata().annotations(), "pv.kubernetes.io/bind-completed"));
}

}  // namespace berth::volumes
