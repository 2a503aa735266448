// Building the tree.
#include "engine/shares/tree.h"

#include <set>

#include "schema/kinds.h"

namespace berth::shares {
namespace {

using Kind = fb::QueueKind;

// KAI has one quota for GPUs, whoever made them.
constexpr std::string_view kPooledGpus = "nvidia.com/gpu";

bool IsGpu(std::string_view resource) {
  return resource.ends_with("/gpu") || (resource.starts_with("gpu.") && resource.ends_with(kDevicesSuffix));
}

bool IsKueue(Kind kind) { return kind == Kind::ClusterQueue || kind == Kind::Cohort; }

int64_t Plus(int64_t a, int64_t b) { return cluster::Saturate(Wide{a} + b); }

// Those that the first release stored have no body until they are upgraded.
std::vector<const StoredObject*> QueueObjects(const cluster::Catalog& catalog) {
  std::vector<const StoredObject*> objects;
  for (const schema::Kind& kind : schema::KnownKinds()) {
    if (kind.body != fb::Body::Queue) continue;
    catalog.ForEach(Cat(kind.kind, "/"), [&](const StoredObject& object) {
      if (object->body_type() == fb::Body::Queue) objects.push_back(&object);
    });
  }
  return objects;
}

}  // namespace

std::string Queue::Title() const {
  if (name.empty()) return kind == Kind::ElasticQuota ? "the pool of ElasticQuotas" : "the site";
  const bool plain = kind == Kind::Volcano || kind == Kind::Kai;
  return Cat(plain ? "queue" : fb::EnumNameQueueKind(kind), " \"", name, "\"");
}

bool Tree::HasQueues(const cluster::Catalog& catalog) { return !QueueObjects(catalog).empty(); }

Tree::Tree(const cluster::Cluster& cluster) : cluster_(cluster) {
  const std::vector<const StoredObject*> objects = QueueObjects(cluster.catalog());
  FindResources(objects);
  Add({});
  Add({});
  std::vector<const fb::Queue*> specs(queues_.size());
  for (const StoredObject* object : objects) {
    const fb::Queue& spec = object->body<fb::Queue>();
    const std::string_view space = object->namespace_name();
    const QueueId id = Add({.key = ManifestKeyOf(*object),
                            .kind = std::min(spec.kind(), Kind::MAX),
                            .name = Cat(space, space.empty() ? "" : "/", object->name()),
                            .reclaimable = spec.reclaimable(),
                            .reclaims = spec.reclaims(),
                            .preempts = spec.preempts()});
    by_key_.emplace(queues_[id].key, id);
    specs.push_back(&spec);
    if (spec.closed()) queues_[id].fault = queues_[id].Title() + " is closed";
    if (spec.kind() == Kind::ElasticQuota && !elastic_quotas_.emplace(space, id).second)
      queues_[id].fault = queues_[id].Title() + " is its namespace's second, and has no pods";
    selects_namespaces_ |= spec.namespace_selector() != nullptr;
    has_passive_queues_ |= spec.reclaims() == fb::ReclaimFrom::Nobody;
  }
  for (QueueId id = kStrays + 1; id < specs.size(); ++id) {
    const QueueId parent = ParentOf(id, *specs[id]);
    queues_[id].parent = parent;
  }
  specs.resize(queues_.size());
  Link();
  std::vector<bool> stated(resources_.size());
  Complete(kSite, specs, stated);
}

void Tree::FindResources(const std::vector<const StoredObject*>& objects) {
  std::set<std::string, std::less<>> names;
  for (const StoredObject* object : objects) {
    pools_gpus_ |= object->body<fb::Queue>().kind() == Kind::Kai;
    for (const fb::QueueQuota* quota : Each(object->body<fb::Queue>().quotas())) names.emplace(View(quota->resource()));
  }
  const auto offer = [&](std::string_view name) {
    if (name != "pods" && !(pools_gpus_ && IsGpu(name)) && !names.contains(name)) names.emplace(name);
  };
  for (const cluster::Slot slot : cluster_.nodes().all()) {
    for (const cluster::NodeInfo::Resource& resource : cluster_.nodes().at(slot).resources) {
      const bool real = resource.name != cluster_.names().scored_cpu && resource.name != cluster_.names().scored_memory;
      if (real && resource.allocatable > 0) offer(resource.name.text());
    }
  }
  cluster_.catalog().ForEach("DeviceClass/", [&](const StoredObject& object) {
    offer(Cat(object.name(), kDevicesSuffix));
    if (const std::string_view served = View(object.body<fb::DeviceClass>().extended_resource_name()); !served.empty())
      offer(served);
  });
  resources_.assign(names.begin(), names.end());
}

std::optional<size_t> Tree::IndexOf(std::string_view resource) const {
  const auto found = std::ranges::lower_bound(resources_, resource, std::less<>());
  if (found != resources_.end() && *found == resource) return found - resources_.begin();
  return pools_gpus_ && resource != kPooledGpus && IsGpu(resource) ? IndexOf(kPooledGpus) : std::nullopt;
}

bool Tree::Covers(const cluster::NodeInfo& node) const {
  const cluster::ResourceNames& names = cluster_.names();
  return std::ranges::all_of(node.resources, [&](const cluster::NodeInfo::Resource& resource) {
    return resource.allocatable == 0 || resource.name == names.pods || resource.name == names.scored_cpu ||
           resource.name == names.scored_memory || IndexOf(resource.name.text());
  });
}

QueueId Tree::Add(Queue queue) {
  queue.reserved = queue.nominal = Amounts(resources_.size());
  queue.limit = Amounts(resources_.size(), kUnlimited);
  queue.weights = Amounts(resources_.size());
  queue.guarantees.resize(resources_.size());
  queues_.push_back(std::move(queue));
  return queues_.size() - 1;
}

std::optional<QueueId> Tree::Find(std::string_view key) const {
  const auto found = by_key_.find(key);
  return found == by_key_.end() ? std::nullopt : std::optional(found->second);
}

QueueId Tree::ParentOf(QueueId id, const fb::Queue& spec) {
  const Kind kind = queues_[id].kind;
  if (kind == Kind::ElasticQuota) {
    if (all_elastic_quotas_ == kSite) all_elastic_quotas_ = Add({.kind = kind});
    return all_elastic_quotas_;
  }
  std::string_view name = View(spec.parent());
  // Volcano makes its root by itself.
  if (kind == Kind::Volcano && name.empty() && queues_[id].name != "root") name = "root";
  if (name.empty()) return kSite;
  const std::string_view parent_kind = kind == Kind::LocalQueue ? "ClusterQueue.kueue.x-k8s.io"
                                       : IsKueue(kind)          ? "Cohort.kueue.x-k8s.io"
                                                                : SplitKey(queues_[id].key).first;
  if (const std::optional<QueueId> parent = Find(Cat(parent_kind, "//", name))) return *parent;
  if (IsKueue(kind)) {
    const auto [cohort, added] = cohorts_.try_emplace(std::string(name));
    if (added) cohort->second = Add({.kind = Kind::Cohort, .name = std::string(name)});
    return cohort->second;
  }
  if (kind != Kind::Volcano || name != "root") {
    queues_[id].fault = Cat(kind == Kind::LocalQueue ? "ClusterQueue" : "queue", " \"", name, "\", the parent of ",
                            queues_[id].Title(), ", not found");
  }
  return kSite;
}

// A queue whose parents never lead to the site hangs from the site itself, so that its running pods still count.
void Tree::Link() {
  std::vector<QueueId> detached;
  for (QueueId id = kStrays; id < queues_.size(); ++id) {
    if (queues_[id].kind == Kind::LocalQueue) continue;
    std::vector<QueueId> path;
    QueueId at = id;
    for (; at != kSite && std::ssize(path) < kMaxDepth && std::ranges::count(path, at) == 0; at = queues_[at].parent)
      path.push_back(at);
    queues_[id].depth = at == kSite ? std::ssize(path) : 1;
    if (at == kSite) continue;
    detached.push_back(id);
    std::string names;
    for (const QueueId step : path) names += Cat(queues_[step].name, " -> ");
    queues_[id].fault = std::ranges::count(path, at) > 0
                            ? Cat("the parents of ", queues_[id].Title(), " form a cycle: ", names, queues_[at].name)
                            : Cat(queues_[id].Title(), " is nested deeper than the limit of ", kMaxDepth);
  }
  for (const QueueId id : detached) queues_[id].parent = kSite;
  for (QueueId id = kStrays; id < queues_.size(); ++id) {
    if (queues_[id].kind != Kind::LocalQueue) queues_[queues_[id].parent].children.push_back(id);
  }
}

// Hands faults and run times down, and sums amounts up. Marks the resources for which the subtree states a nominal
// amount.
void Tree::Complete(QueueId id, const std::vector<const fb::Queue*>& specs, std::vector<bool>& stated_above) {
  Queue& queue = queues_[id];
  const Queue& parent = queues_[queue.parent];
  const fb::Queue& spec = OrEmpty(specs[id]);
  if (queue.fault.empty()) queue.fault = parent.fault;
  queue.reclaimable &= parent.reclaimable;
  const auto bounded = [](int64_t ms) { return std::clamp<int64_t>(ms, 0, int64_t{1} << 50); };
  queue.reclaim_min_runtime_ms = bounded(spec.reclaim_min_runtime_ms().value_or(parent.reclaim_min_runtime_ms));
  queue.preempt_min_runtime_ms = bounded(spec.preempt_min_runtime_ms().value_or(parent.preempt_min_runtime_ms));
  const auto weight_of = [](int64_t weight) { return std::clamp<int64_t>(weight, 0, int64_t{1} << 42); };
  std::ranges::fill(queue.weights, weight_of(spec.weight()));

  std::vector<bool> stated(resources_.size());
  for (const QueueId child : queue.children) {
    Complete(child, specs, stated);
    for (size_t r = 0; r < resources_.size(); ++r) {
      const int64_t nominal = queues_[child].nominal[r];
      queue.reserved[r] = Plus(queue.reserved[r], queues_[child].reserved[r]);
      queue.nominal[r] = Plus(queue.nominal[r], nominal);
      if (nominal > 0 && nominal != kUnlimited) queue.guarantees[r] = true;
    }
  }
  for (const fb::QueueQuota* quota : Each(spec.quotas())) {
    const size_t r = *IndexOf(View(quota->resource()));
    const auto amount = [](int64_t given) { return std::max<int64_t>(given, 0); };
    if (quota->nominal()) {
      stated[r] = true;
      queue.nominal[r] = Plus(amount(*quota->nominal()), IsKueue(queue.kind) ? queue.nominal[r] : 0);
    }
    queue.reserved[r] = std::max(queue.reserved[r], quota->reserved());
    if (quota->limit()) queue.limit[r] = amount(*quota->limit());
    if (quota->weight()) queue.weights[r] = weight_of(*quota->weight());
    if (quota->borrowing_limit()) queue.limit[r] = Plus(queue.nominal[r], amount(*quota->borrowing_limit()));
    if (quota->lending_limit() && queue.parent != kSite)
      queue.reserved[r] = std::max(queue.reserved[r], queue.nominal[r] - amount(*quota->lending_limit()));
  }
  // In these dialects queues borrow only each other's quota, however much room the site has.
  const bool closed_pool = queue.depth == 1 && (IsKueue(queue.kind) || id == all_elastic_quotas_);
  for (size_t r = 0; r < resources_.size(); ++r) {
    if (closed_pool && stated[r]) queue.limit[r] = queue.nominal[r];
    queue.reserved[r] = std::min(queue.reserved[r], queue.limit[r]);
    queue.nominal[r] = std::clamp(queue.nominal[r], queue.reserved[r], queue.limit[r]);
    if (stated[r]) stated_above[r] = true;
  }
}

std::pair<QueueId, QueueId> Tree::Branches(QueueId a, QueueId b) const {
  while (queues_[a].depth > queues_[b].depth) a = queues_[a].parent;
  while (queues_[b].depth > queues_[a].depth) b = queues_[b].parent;
  while (queues_[a].parent != queues_[b].parent) {
    a = queues_[a].parent;
    b = queues_[b].parent;
  }
  return {a, b};
}

bool Tree::IsWithin(QueueId id, QueueId ancestor) const {
  while (queues_[id].depth > queues_[ancestor].depth) id = queues_[id].parent;
  return id == ancestor;
}

}  // namespace berth::shares
