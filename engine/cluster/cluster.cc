#include "engine/cluster/cluster.h"

#include "engine/cluster/index/teardown.h"
#include "schema/base/assertions.h"

namespace berth::cluster {
namespace {

// Each kind of cache may take this much, and more for each node and pod. So a site's working set fits, whatever its
// size.
constexpr size_t kLeastCacheBytes = 1 << 20;
constexpr size_t kIndexBytesPerNode = 4096;
constexpr size_t kCounterBytesPerObject = 1024;

void SwapErase(std::vector<const Pod*>& pods, const Pod& pod) {
  // A trial takes off the pods that it placed last.
  const auto found = std::find(pods.rbegin(), pods.rend(), &pod);
  BERTH_ASSERT(found != pods.rend(), "a node lists the pods that name it");
  *found = pods.back();
  pods.pop_back();
}

template <typename Map, typename Key>
void Tally(Map& counts, const Key& key, int delta) {
  auto entry = counts.find(key);
  if (entry == counts.end()) entry = counts.emplace(key, 0).first;
  entry->second += delta;
  if (entry->second == 0) counts.erase(entry);
}

template <typename Index>
void EraseFromIndex(Index& index, std::string_view key, const Pod& pod) {
  const auto found = index.find(ToAbsl(key));
  if (found != index.end() && found->second.erase(&pod) > 0 && found->second.empty()) index.erase(found);
}

template <typename Index>
const Cluster::PodsByArrival& LookUp(const Index& index, std::string_view key) {
  static const Cluster::PodsByArrival kNone;
  const auto found = index.find(ToAbsl(key));
  return found == index.end() ? kNone : found->second;
}

std::string_view OwnerUid(const Pod& pod) { return View(OrEmpty(pod.shape->record().owner()).uid()); }

bool InNaglfarGroup(const Pod& pod) { return pod.group != nullptr && pod.group->dialect == fb::Dialect::Naglfar; }

}  // namespace

NodeChange Cluster::SetNode(StoredObject object) {
  const Slot slot = object.body<fb::Node>().slot();
  manifests_.ForgetAnnotations();
  Labels labels(symbols_, object.metadata().labels());
  NodeChange change = nodes_.Compare(object, labels);
  const bool moves =
      change.joins || std::ranges::any_of(change.labels, [&](const Symbol& key) { return nodes_.HasTopology(key); });
  if (moves || change.taints || std::ranges::any_of(change.labels, std::bind_front(&Cluster::IsNodeLabelRead, this)))
    counters_.DropScoped();
  if (const NodeInfo* old = moves ? nodes_.Find(object.name()) : nullptr) counters_.BeforeMove(*old);
  if (const NodeInfo* awaited = change.joins ? nodes_.FindOrPlaceholder(object.name()) : nullptr;
      awaited != nullptr && !awaited->exists())
    lost_pods_ -= std::ranges::count(awaited->pods, false, &Pod::lost);
  nodes_.Set(std::move(object), std::move(labels), change);
  if (moves) counters_.AfterMove(nodes_.at(slot));
  RefreshNodeSets(nodes_.at(slot));
  return change;
}

void Cluster::RemoveNode(std::string_view name) {
  const NodeInfo* node = nodes_.Find(name);
  if (node == nullptr) return;
  nodes_with_nominations_.Erase(node->slot);
  nodes_with_host_ports_.Erase(node->slot);
  counters_.DropScoped();
  counters_.BeforeMove(*node);
  lost_pods_ += std::ranges::count(node->pods, false, &Pod::lost);
  nodes_.Remove(Edit(*node));
}

Events Cluster::SetObject(std::string_view key, std::optional<StoredObject> object) {
  if (key.starts_with("Namespace/")) counters_.Drop();
  const bool removed = !object;
  if (const StoredObject* old = catalog_.Find(key)) IndexObject(*old, -1);
  if (!removed) catalog_.Set(key, *std::move(object));
  const StoredObject& stored = *catalog_.Find(key);
  Events events = 0;
  for (Ledger* ledger : ledgers_) events |= ledger->ObjectChanged(stored, removed);
  removed ? catalog_.Remove(key) : IndexObject(stored, 1);
  return events;
}

void Cluster::IndexObject(const StoredObject& object, int delta) {
  if (const fb::PodGroup* group = object->body_as_PodGroup(); group != nullptr && group->topology_key() != nullptr)
    Tally(label_readers_, ToAbsl(View(group->topology_key())), delta);
  const bool is_service = object->body_type() == fb::Body::Service;
  if (!is_service && object->body_type() != fb::Body::PodDisruptionBudget) return;
  SelectingIndex& index = is_service ? services_ : budgets_;
  delta > 0 ? index.Insert(symbols_, object) : index.Erase(object);
}

void Cluster::CountShape(const Shape& shape, int delta) {
  if (shape.spec().resize() != fb::Resize::None) resizing_shapes_ += delta;
  const auto count = [&](std::string_view key) { Tally(label_readers_, ToAbsl(key), delta); };
  const fb::Membership& membership = OrEmpty(shape.spec().group());
  if (membership.implied() != nullptr || membership.dialect() == fb::Dialect::Kai) later_gang_shapes_ += delta;
  if (const flatbuffers::String* key = OrEmpty(membership.implied()).topology_key()) count(View(key));
  for (const fb::Label* label : Each(shape.spec().node_selector())) count(View(label->key()));
  const fb::NodeSelector& required = OrEmpty(OrEmpty(OrEmpty(shape.spec().affinity()).node_affinity()).required());
  for (const fb::NodeSelectorTerm* term : Each(required.node_selector_terms())) {
    for (const fb::Requirement* requirement : Each(term->match_expressions())) count(View(requirement->key()));
  }
  for (const AffinityTerm& term : shape.affinity) count(term.topology_key.text());
  for (const SpreadConstraint& constraint : shape.spread) count(constraint.topology_key.text());
}

Wide Cluster::Granted(const NodeInfo& node, const Symbol& resource) {
  Wide granted = node.resource(resource).requested;
  if (!has_resizes()) return granted;
  for (const Pod* pod : node.pods) {
    if (pod->shape->spec().resize() != fb::Resize::Deferred) continue;
    const Requests so_far(symbols_, names_, pod->shape->spec(), Requests::Counting::kGranted);
    granted -= pod->shape->requests.Of(resource) - so_far.Of(resource);
  }
  return granted;
}

ShapePtr Cluster::FindShape(std::string_view bytes) const {
  if (last_shape_ == nullptr || last_shape_->bytes != bytes) {
    const auto found = shapes_.find(ToAbsl(bytes));
    if (found == shapes_.end()) return nullptr;
    last_shape_ = found->second;
  }
  return last_shape_->shared_from_this();
}

ShapePtr Cluster::ObtainShape(std::string_view bytes) {
  if (ShapePtr known = FindShape(bytes)) return known;
  adding_shape_ = true;
  ShapePtr shape(new Shape(symbols_, names_, bytes, ++last_shape_id_), [this](Shape* unused) {
    if (adding_shape_ || counters_.is_indexing()) return;
    counters_.RemoveShape(*unused);
    if (!shapes_.empty()) {
      CountShape(*unused, -1);
      shapes_.erase(unused->bytes);
    }
    last_shape_ = nullptr;
    delete unused;
  });
  shapes_.emplace(shape->bytes, shape.get());
  counters_.AddShape(*shape);
  CountShape(*shape, 1);
  adding_shape_ = false;
  return shape;
}

const Pod* Cluster::FindPod(std::string_view key) const {
  if (last_found_ != nullptr && last_found_->key == key) return last_found_;
  const auto found = pods_.find(ToAbsl(key));
  return last_found_ = found == pods_.end() ? nullptr : found->second.get();
}

Cluster::PodsByArrival Cluster::PodsWhere(absl::FunctionRef<bool(const Pod&)> wanted) const {
  PodsByArrival pods;
  ForEachPod([&](const Pod& pod) {
    if (wanted(pod)) pods.insert(&pod);
  });
  return pods;
}

Cluster::~Cluster() {
  // Otherwise each shape and symbol would be looked up and erased as its last user goes.
  if (!adding_shape_) shapes_.clear();
  symbols_.BeginClosing();
  DestroyByAddress(pods_);
}

Pod& Cluster::AddPod(std::string_view key, PodRecord record) {
  auto added = std::make_unique<Pod>(Pod{std::move(record), std::string(key)});
  Pod& pod = *added;
  pods_.emplace(pod.key, std::move(added));
  last_found_ = &pod;
  manifests_.ForgetAnnotations();
  Link(pod);
  Sync(pod);
  return pod;
}

void Cluster::UpdatePod(Pod& pod, PodRecord record) {
  Vacate(pod);
  Unlink(pod);
  if (pod.nominated != nullptr) Restamp(*pod.nominated);
  static_cast<PodRecord&>(pod) = std::move(record);
  Link(pod);
  Sync(pod);
}

void Cluster::RemovePod(Pod& pod) {
  Nominate(pod, {}, {});
  Vacate(pod);
  Unlink(pod);
  last_found_ = nullptr;
  pods_.erase(pods_.find(pod.key));
}

void Cluster::Link(Pod& pod) {
  pod.index_in_shape = pod.shape->pods.size();
  pod.shape->pods.push_back(&pod);
  if (const std::string_view owner = OwnerUid(pod); !owner.empty()) by_owner_[ToAbsl(owner)].insert(&pod);
  ForEachClaimKey(pod, [&](const std::string& claim) { by_claim_[claim].insert(&pod); });
  if (pod.shape->has_device_claims()) {
    for (Ledger* ledger : ledgers_) ledger->PodLinked(pod, true);
  }
  if (const fb::Membership* membership = pod.shape->spec().group()) {
    const std::string_view name = RootName(*membership);
    const auto [found, added] = groups_.try_emplace(GroupKey(membership->dialect(), pod.namespace_name(), name));
    if (added)
      found->second = {found->first, membership->dialect(), std::string(pod.namespace_name()), std::string(name)};
    pod.group = &found->second;
    found->second.members.insert(&pod);
    if (const std::string_view path = SubgroupOf(pod); !path.empty()) {
      found->second.by_subgroup[std::string(path)].insert(&pod);
      ++found->second.in_subgroups;
    }
  }
}

void Cluster::Unlink(Pod& pod) {
  std::vector<const Pod*>& alike = pod.shape->pods;
  alike[pod.index_in_shape] = alike.back();
  Edit(*alike.back()).index_in_shape = pod.index_in_shape;
  alike.pop_back();
  EraseFromIndex(by_owner_, OwnerUid(pod), pod);
  ForEachClaimKey(pod, [&](const std::string& claim) { EraseFromIndex(by_claim_, claim, pod); });
  if (pod.shape->has_device_claims()) {
    for (Ledger* ledger : ledgers_) ledger->PodLinked(pod, false);
  }
  if (const Group* group = std::exchange(pod.group, nullptr)) {
    Edit(*group).members.erase(&pod);
    if (const auto own = Edit(*group).by_subgroup.find(SubgroupOf(pod)); own != group->by_subgroup.end()) {
      own->second.erase(&pod);
      --Edit(*group).in_subgroups;
      if (own->second.empty()) Edit(*group).by_subgroup.erase(own);
    }
    if (group->members.empty()) groups_.erase(groups_.find(group->key));
  }
}

void Cluster::Sync(Pod& pod) {
  const bool takes_room = !pod.finished() && pod.assigned_node();
  if (takes_room && pod.node != nullptr && pod.node->name == pod.assigned_node() &&
      pod.counted_as_terminating == pod.terminating()) {
    return;
  }
  Vacate(pod);
  if (takes_room) Place(pod, nodes_.Obtain(pod.assigned_node()));
}

void Cluster::Vacate(Pod& pod) {
  const NodeInfo* node = pod.node;
  if (node == nullptr) return;
  Unplace(pod);
  nodes_.Release(Edit(*node));
}

void Cluster::Place(const Pod& pod, const NodeInfo& node) {
  Edit(pod).node = &node;
  Edit(pod).counted_as_terminating = pod.terminating();
  Edit(node).pods.push_back(&pod);
  lost_pods_ += IsLost(pod) ? 1 : 0;
  nodes_.Account(Edit(node), pod.shape->requests, 1);
  counters_.Count(pod, 1);
  Tally(placed_by_priority_, pod.priority(), 1);
  if (InNaglfarGroup(pod)) Tally(naglfar_hosts_, &node, 1);
  if (!pod.shape->host_ports.empty()) RefreshNodeSets(node);
}

void Cluster::Unplace(const Pod& pod) {
  NodeInfo& node = Edit(*pod.node);
  lost_pods_ -= IsLost(pod) ? 1 : 0;
  counters_.Count(pod, -1);
  nodes_.Account(node, pod.shape->requests, -1);
  SwapErase(node.pods, pod);
  Edit(pod).node = nullptr;
  Tally(placed_by_priority_, pod.priority(), -1);
  if (InNaglfarGroup(pod)) Tally(naglfar_hosts_, &node, -1);
  if (!pod.shape->host_ports.empty()) RefreshNodeSets(node);
}

void Cluster::CountInGroup(const Pod& pod, int sign) {
  if (pod.group == nullptr || (pod.node == nullptr && pod.nominated == nullptr)) return;
  Group& group = Edit(*pod.group);
  Tally(group.priorities, pod.priority(), sign);
  if (!pod.bound()) group.unbound += sign;
}

void Cluster::Nominate(Pod& pod, const Symbol& node, Reservation reservation) {
  if (pod.nominated_reservation != nullptr) ReleaseForNominee(pod);
  const NodeInfo* before = pod.nominated;
  SetNominated(pod, node ? &nodes_.Obtain(node) : nullptr);
  if (before != nullptr) nodes_.Release(Edit(*before));
  pod.nominated_reservation = reservation.empty() ? nullptr : std::make_unique<Reservation>(std::move(reservation));
  if (pod.nominated_reservation != nullptr) HoldForNominee(pod, *pod.nominated);
}

void Cluster::SetNominated(const Pod& pod, const NodeInfo* node) {
  if (const NodeInfo* before = std::exchange(Edit(pod).nominated, node)) {
    SwapErase(Edit(*before).nominated, pod);
    Restamp(*before);
    RefreshNodeSets(*before);
  }
  if (node == nullptr) return;
  Edit(*node).nominated.push_back(&pod);
  Restamp(*node);
  RefreshNodeSets(*node);
}

void Cluster::Hold(const Pod& pod, const Symbol& node, const Reservation& reservation) {
  for (const Promise& promise : reservation) {
    ledgers_[static_cast<size_t>(promise.kind)]->Hold(pod, promise, node);
  }
}

void Cluster::Release(const Pod& pod, const Reservation& reservation) {
  for (const Promise& promise : reservation) {
    ledgers_[static_cast<size_t>(promise.kind)]->Release(pod, promise);
  }
}

void Cluster::Lift(const Pod& pod, bool lifted) {
  for (Ledger* ledger : ledgers_) ledger->PodLifted(pod, lifted);
}

void Cluster::HoldForNominee(const Pod& pod, const NodeInfo& node) {
  reserving_nominees_.insert(&pod);
  Hold(pod, node.name, *pod.nominated_reservation);
}

void Cluster::ReleaseForNominee(const Pod& pod) {
  reserving_nominees_.erase(&pod);
  Release(pod, *pod.nominated_reservation);
}

bool Cluster::AreInterchangeable(const Shape& shape) const {
  return std::ranges::none_of(ledgers_, [&](const Ledger* ledger) { return ledger->TellsApart(shape); });
}

void Cluster::RefreshNodeSets(const NodeInfo& node) {
  if (!node.exists()) return;
  nodes_with_nominations_.Assign(node.slot, !node.nominated.empty());
  nodes_with_host_ports_.Assign(
      node.slot, std::ranges::any_of(node.pods, [](const Pod* pod) { return !pod->shape->host_ports.empty(); }));
}

const Cluster::PodsByArrival& Cluster::PodsOwnedBy(std::string_view uid) const { return LookUp(by_owner_, uid); }

const Cluster::PodsByArrival& Cluster::PodsMounting(std::string_view claim_key) const {
  return LookUp(by_claim_, claim_key);
}

const Group* Cluster::FindGroup(std::string_view key) const {
  const auto found = groups_.find(ToAbsl(key));
  return found == groups_.end() ? nullptr : &found->second;
}

void Cluster::TrimCaches() {
  manifests_.ForgetAnnotations();
  if (nodes_.index_bytes() > kLeastCacheBytes + kIndexBytesPerNode * nodes_.stride()) {
    counters_.Drop();
    nodes_.DropIndexes();
  }
  counters_.Trim(kLeastCacheBytes + kCounterBytesPerObject * (nodes_.size() + pods_.size()));
}

}  // namespace berth::cluster
