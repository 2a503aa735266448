#include "engine/cluster/node_table.h"

#include "engine/cluster/index/teardown.h"

namespace berth::cluster {
namespace {

NodeInfo::Resource& ObtainResource(NodeInfo& node, const Symbol& name) {
  const auto found = std::ranges::find(node.resources, name, &NodeInfo::Resource::name);
  return found != node.resources.end() ? *found : node.resources.emplace_back(NodeInfo::Resource{name});
}

void DropUnusedResources(NodeInfo& node) {
  std::erase_if(node.resources, [](const auto& entry) { return entry.allocatable == 0 && entry.requested == 0; });
}

const Symbol* TopologyValue(const NodeInfo& node, const Symbol& key) {
  return key ? node.labels.Find(key) : &node.name;
}

bool IsExclusive(const StoredObject& node) {
  return FindLabel(node.metadata().annotations(), "naglfar/exclusive") == "true";
}

bool OfferTheSameRoom(const StoredObject& a, const StoredObject& b) {
  const fb::Node& first = a.body<fb::Node>();
  const fb::Node& second = b.body<fb::Node>();
  const auto same = [](const fb::Amount* x, const fb::Amount* y) {
    return View(x->name()) == View(y->name()) && x->value() == y->value();
  };
  const auto& amounts = Each(first.allocatable());
  const auto& others = Each(second.allocatable());
  return first.unschedulable().value_or(false) == second.unschedulable().value_or(false) &&
         IsExclusive(a) == IsExclusive(b) &&
         std::equal(amounts.begin(), amounts.end(), others.begin(), others.end(), same);
}

}  // namespace

int Topology::CountDomains(const NodeSet& set) const {
  return std::ranges::count_if(domains_, [&](const Entry& entry) { return entry.nodes.Intersects(set); });
}

void Topology::Assign(Slot slot, const Symbol* value) {
  if (const Domain old = domain_of_[slot]; old != kNone) {
    Entry& entry = domains_[old];
    if (value != nullptr && entry.value == *value) return;
    entry.nodes.Erase(slot);
    if (entry.nodes.slots().empty()) {
      by_value_.erase(std::exchange(entry.value, {}));
      unused_.push_back(old);
    }
  }
  labelled_.Assign(slot, value != nullptr);
  domain_of_[slot] = kNone;
  if (value == nullptr) return;

  Domain& domain = by_value_[*value];
  if (domain == kNone) {
    if (unused_.empty()) {
      unused_.push_back(domains_.size());
      domains_.emplace_back();
    }
    domain = unused_.back();
    unused_.pop_back();
    domains_[domain].value = *value;
  }
  domains_[domain].nodes.Insert(slot);
  domain_of_[slot] = domain;
}

NodeChange NodeTable::Compare(const StoredObject& update, const Labels& labels) const {
  const NodeInfo* node = Find(update.name());
  const fb::Node& spec = update.body<fb::Node>();
  if (node == nullptr || node->slot != spec.slot()) return {.joins = true};
  NodeChange change{.taints = TaintsOf(node->spec()) != TaintsOf(spec),
                    .room = !OfferTheSameRoom(node->object, update)};
  if (labels == node->labels) return change;
  for (const auto& [key, value] : labels) {
    const Symbol* old = node->labels.Find(key);
    if (old == nullptr || *old != value) change.labels.push_back(key);
  }
  for (const auto& [key, value] : node->labels) {
    if (labels.Find(key) == nullptr) change.labels.push_back(key);
  }
  return change;
}

void NodeTable::Set(StoredObject object, Labels labels, const NodeChange& change) {
  NodeInfo& node = Obtain(symbols_.Intern(object.name()));
  const Slot slot = object.body<fb::Node>().slot();
  if (node.exists() && change.joins) DropLabels(node);
  if (labels_) {
    for (const Symbol& key : change.labels) {
      if (const Symbol* old = node.labels.Find(key)) labels_->Erase(slot, key, *old);
      if (const Symbol* value = labels.Find(key)) labels_->Insert(slot, key, *value);
    }
    if (change.joins) {
      for (const auto& [key, value] : labels) labels_->Insert(slot, key, value);
    }
  }
  if (node.exists()) Unindex(node);
  node.object = std::move(object);
  node.labels = std::move(labels);
  Index(node);
}

void NodeTable::DropLabels(const NodeInfo& node) {
  for (auto& [key, topology] : topologies_) topology.Assign(node.slot, nullptr);
  if (!labels_) return;
  for (const auto& [key, value] : node.labels) labels_->Erase(node.slot, key, value);
}

void NodeTable::Remove(NodeInfo& node) {
  DropLabels(node);
  Unindex(node);
  node.labels = {};
  node.object = {};
  // Skipping past the whole log makes its readers start afresh, so that none visits the empty slot.
  log_position_ += kLogSize + 1;
  Release(node);
}

void NodeTable::Grow(Slot slot) {
  if (slot < slots_.size()) return;
  slots_.resize((slot / 64 + 1) * 64);
  for (auto& [key, topology] : topologies_) topology.domain_of_.resize(stride());
  for (auto& [resource, column] : columns_) column.Resize(stride());
  // Cached results have one entry for each slot, so make their holders start afresh.
  log_position_ += kLogSize + 1;
}

std::vector<NodeTable::Taint> NodeTable::TaintsOf(const fb::Node& node) const {
  std::vector<Taint> taints;
  schema::ForEachTaint(node, [&](std::string_view key, std::string_view value, fb::TaintEffect effect) {
    Taint taint(symbols_.Intern(key), symbols_.Intern(value), effect);
    if (std::ranges::count(taints, taint) == 0) taints.push_back(std::move(taint));
  });
  return taints;
}

NodeTable::~NodeTable() { DestroyByAddress(by_name_); }

void NodeTable::Index(NodeInfo& node) {
  const fb::Node& spec = node.spec();
  const Slot slot = node.slot = spec.slot();
  Grow(slot);
  slots_[slot] = &node;
  ++size_;
  all_.Insert(slot);
  unschedulable_.Assign(slot, spec.unschedulable().value_or(false));
  exclusive_.Assign(slot, IsExclusive(node.object));
  node.down = (spec.troubles() & schema::kDown) != 0;
  down_.Assign(slot, node.down);
  fenced_.Assign(slot, (spec.troubles() & schema::kFenced) != 0);
  down_count_ += node.down ? 1 : 0;
  for (const Taint& taint : TaintsOf(node.spec())) {
    taints_[taint].Insert(slot);
    no_execute_taints_ += std::get<fb::TaintEffect>(taint) == fb::TaintEffect::NoExecute ? 1 : 0;
  }
  for (const fb::ContainerImage* image : Each(spec.images())) {
    for (const flatbuffers::String* name : Each(image->names())) images_[name->str()][slot] = image->size_bytes();
  }
  // Two more for the CPU and memory as scoring counts them.
  node.resources.reserve(Each(spec.allocatable()).size() + 2);
  for (const fb::Amount* amount : Each(spec.allocatable())) {
    ObtainResource(node, symbols_.Intern(View(amount->name()))).allocatable = std::max<int64_t>(amount->value(), 0);
  }
  DropUnusedResources(node);
  for (auto& [key, topology] : topologies_) topology.Assign(slot, TopologyValue(node, key));
  for (auto& [resource, column] : columns_) Mirror(node, resource, column);
  Restamp(node);
  Log(slot);
}

void NodeTable::Unindex(NodeInfo& node) {
  const Slot slot = std::exchange(node.slot, kNoSlot);
  slots_[slot] = nullptr;
  --size_;
  all_.Erase(slot);
  unschedulable_.Erase(slot);
  exclusive_.Erase(slot);
  down_count_ -= std::exchange(node.down, false) ? 1 : 0;
  down_.Erase(slot);
  fenced_.Erase(slot);
  for (const Taint& taint : TaintsOf(node.spec())) {
    no_execute_taints_ -= std::get<fb::TaintEffect>(taint) == fb::TaintEffect::NoExecute ? 1 : 0;
    taints_[taint].Erase(slot);
    if (taints_[taint].slots().empty()) taints_.erase(taint);
  }
  for (const fb::ContainerImage* image : Each(node.spec().images())) {
    for (const flatbuffers::String* name : Each(image->names())) {
      const auto found = images_.find(name->str());
      if (found != images_.end() && found->second.erase(slot) > 0 && found->second.empty()) images_.erase(found);
    }
  }
  for (NodeInfo::Resource& resource : node.resources) resource.allocatable = 0;
  for (auto& [resource, column] : columns_) column.Vacate(slot);
}

Slot NodeTable::FirstFreeSlot() const {
  Slot slot = 0;
  for (const uint64_t word : all_.words()) {
    slot += std::countr_one(word);
    if (word != UINT64_MAX) break;
  }
  return slot;
}

const NodeInfo* NodeTable::FindOrPlaceholder(std::string_view name) const {
  const auto found = by_name_.find(symbols_.Find(name));
  return found != by_name_.end() ? found->second.get() : nullptr;
}

const NodeInfo* NodeTable::Find(std::string_view name) const {
  const NodeInfo* node = FindOrPlaceholder(name);
  return node != nullptr && node->exists() ? node : nullptr;
}

NodeInfo& NodeTable::Obtain(const Symbol& name) {
  std::unique_ptr<NodeInfo>& node = by_name_[name];
  if (node == nullptr) {
    node = std::make_unique<NodeInfo>();
    node->name = name;
  }
  return *node;
}

void NodeTable::Release(NodeInfo& node) {
  if (!node.exists() && node.pods.empty() && node.nominated.empty()) by_name_.erase(Symbol(node.name));
}

std::vector<const NodeInfo*> NodeTable::SortedByName() const {
  std::vector<const NodeInfo*> nodes;
  for (const Slot slot : all_) nodes.push_back(slots_[slot]);
  std::ranges::sort(nodes, {}, [](const NodeInfo* node) { return node->name.text(); });
  return nodes;
}

void NodeTable::Account(NodeInfo& node, const Requests& requests, int sign) {
  for (const Request& request : requests.taken) {
    NodeInfo::Resource& resource = ObtainResource(node, request.resource);
    resource.requested += Wide{request.amount} * sign;
    if (const auto column = columns_.find(request.resource); column != columns_.end() && node.exists()) {
      column->second.SetRequested(node.slot, Saturate(resource.requested));
    }
  }
  if (sign < 0) DropUnusedResources(node);
  Restamp(node);
  if (node.exists()) Log(node.slot);
}

void NodeTable::Mirror(const NodeInfo& node, const Symbol& resource, Column& column) {
  const NodeInfo::Resource& entry = node.resource(resource);
  column.Set(node.slot, entry.allocatable, Saturate(entry.requested));
}

const Column& NodeTable::column(const Symbol& resource) {
  const auto [found, added] = columns_.try_emplace(resource);
  Column& column = found->second;
  if (added) {
    column.Resize(stride());
    for (const Slot slot : all_) Mirror(at(slot), resource, column);
  }
  column.Tighten();
  return column;
}

const Topology& NodeTable::topology(const Symbol& key) {
  const auto [found, added] = topologies_.try_emplace(key);
  Topology& topology = found->second;
  if (added) {
    topology.domain_of_.resize(stride());
    for (const Slot slot : all_) topology.Assign(slot, TopologyValue(at(slot), key));
  }
  return topology;
}

const LabelIndex::Key& NodeTable::labelled(const Symbol& key) {
  if (!labels_) {
    LabelIndex index;
    for (const Slot slot : all_) {
      for (const auto& [label, value] : at(slot).labels) index.Insert(slot, label, value);
    }
    labels_ = std::move(index);
  }
  return labels_->Find(key);
}

void NodeTable::DropIndexes() {
  columns_.clear();
  topologies_.clear();
}

}  // namespace berth::cluster
