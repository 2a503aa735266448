#include "engine/devices/pod_claims.h"

#include <set>

#include "engine/cluster/node_selection.h"
#include "engine/devices/allocation.h"
#include "engine/devices/shortfall.h"
#include "schema/base/limits.h"

namespace berth::devices {
namespace {

// Bounds how long one attempt holds up all else. What has been searched is remembered, so the next goes on from there.
constexpr int kMostSearchesGivenUp = 32;

constexpr std::string_view kUnread = "was stored by an earlier release, or is invalid; run `berth upgrade`";

// A pod that is only being explained has no claims of its own, so its templates stand in for them.
const StoredObject* StandInFor(const DeviceCache& cache, const Pod& pod, const fb::PodClaim& entry) {
  if (entry.template_name() == nullptr || cache.cluster().FindPod(pod.key) == &pod) return nullptr;
  const StoredObject* model =
      cache.cluster().catalog().Find("ResourceClaimTemplate", pod.namespace_name(), View(entry.template_name()));
  return model != nullptr && (*model)->body_type() == fb::Body::ResourceClaimTemplate ? model : nullptr;
}

std::string WhyClaimIsMissing(const DeviceCache& cache, const Pod& pod, const fb::PodClaim& entry,
                              std::string_view key) {
  const cluster::Catalog& catalog = cache.cluster().catalog();
  if (catalog.Find(Cat(kResourceClaim, "/", key)) != nullptr) return Cat("ResourceClaim \"", key, "\" ", kUnread);
  if (entry.template_name() == nullptr || (entry.generated_name() != nullptr && !cache.makes_claims()))
    return Cat("could not find ResourceClaim \"", key, "\"");
  if (cache.makes_claims()) {
    const std::string model = Cat(pod.namespace_name(), "/", View(entry.template_name()));
    const StoredObject* stored = catalog.Find(Cat("ResourceClaimTemplate/", model));
    if (stored == nullptr) return Cat("could not find ResourceClaimTemplate \"", model, "\"");
    if ((*stored)->body_type() == fb::Body::NONE) return Cat("ResourceClaimTemplate \"", model, "\" ", kUnread);
  }
  return Cat("pod \"", pod.key, "\": ResourceClaim not created yet");
}

// Whether it has as many consumers as it may, and the pod is not among them.
bool IsFullyReserved(const Claim& claim, const Pod& pod) {
  const auto& consumers = Each(claim.record().reserved_for());
  if (consumers.size() + claim.holds.size() < schema::kMaxConsumersOfClaim) return false;
  std::set<std::string_view> uids;
  for (const fb::ClaimConsumer* consumer : consumers) uids.insert(View(consumer->uid()));
  for (const Claim::Hold& hold : claim.holds) uids.insert(hold.pod->uid);
  return uids.size() >= schema::kMaxConsumersOfClaim && !uids.contains(pod.uid);
}

}  // namespace

std::string WhyClaimsAreNotReady(const DeviceCache& cache, const Pod& pod) {
  if (!cache.allocates()) return "spec.resourceClaims: this store's host has not turned on device claims";
  const auto& entries = Each(pod.shape->spec().device_claims());
  if (entries.size() == 0) return Cat("spec.resourceClaims ", kUnread);
  for (const fb::PodClaim* entry : entries) {
    if (StandInFor(cache, pod, *entry) != nullptr) continue;
    const std::string key = Cat(pod.namespace_name(), "/", ClaimNameOf(pod, *entry));
    const Claim* claim = cache.FindClaim(key);
    if (claim == nullptr || claim->object == nullptr) return WhyClaimIsMissing(cache, pod, *entry, key);
    if (claim->object->metadata().deletion_timestamp())
      return Cat("resourceclaim \"", claim->name(), "\" is being deleted");
    if (entry->template_name() != nullptr && View(OrEmpty(claim->owner()).uid()) != pod.uid)
      return Cat("ResourceClaim ", key, " was not created for pod ", pod.key, " (pod is not owner)");
  }
  return {};
}

PodClaims::PodClaims(const DeviceCache& cache, const Pod& pod) : cache_(cache), pod_(pod) {
  if (pod.shape->has_device_claims()) rejection_ = WhyClaimsAreNotReady(cache, pod);
  if (!rejection_.empty()) return;
  for (const fb::PodClaim* entry : Each(pod.shape->spec().device_claims())) {
    std::string key = Cat(pod.namespace_name(), "/", ClaimNameOf(pod, *entry));
    if (const StoredObject* model = StandInFor(cache, pod, *entry)) {
      entries_.push_back({nullptr, {std::move(key), cache.Intern(model->body<fb::ResourceClaimTemplate>().demand())}});
    } else if (const Claim* claim = cache.FindClaim(key); std::ranges::count(entries_, claim, &Entry::claim) == 0) {
      entries_.push_back(
          {claim, {std::move(key), cache.DemandOf(*claim), claim->record().config(), claim->object->uid()}});
    }
  }
  if (cache.ServesAny(*pod.shape)) extended_ = ExtendedRequestsOf(cache, pod.shape->spec());
  for (const ExtendedRequest& request : extended_)
    resources_.push_back(cache.cluster().symbols().Intern(request.resource));
  rejection_ = FindRejection();
}

std::string PodClaims::FindRejection() const {
  for (const Entry& entry : entries_) {
    if (entry.claim == nullptr || entry.claim->allocation == nullptr) {
      if (std::string missing = FindMissingClass(cache_, *entry.wish.demand); !missing.empty()) return missing;
    } else if (IsFullyReserved(*entry.claim, pod_)) {
      return "resourceclaim in use";
    }
  }
  return {};
}

DemandPtr PodClaims::DemandFor(const std::vector<bool>& served) const {
  fb::DeviceDemandT demand;
  for (size_t i = 0; i < extended_.size(); ++i) {
    if (!served[i]) continue;
    fb::DeviceRequestT& request = *demand.requests.emplace_back(std::make_unique<fb::DeviceRequestT>());
    fb::DeviceOptionT& option = *request.options.emplace_back(std::make_unique<fb::DeviceOptionT>());
    option.name = request.name = extended_[i].name;
    option.class_name = extended_[i].device_class->object->name();
    option.count = extended_[i].count;
  }
  return cache_.Intern(demand);
}

void PodClaims::Resolve() {
  bool changed = verdicts_ == nullptr;
  for (Entry& entry : entries_) {
    const fb::DeviceAllocation* allocation = entry.claim != nullptr ? entry.claim->allocation : nullptr;
    if (std::exchange(entry.allocation, allocation) == allocation) continue;
    changed = true;
    if (allocation != nullptr) entry.nodes = NodesMatching(cache_.cluster(), allocation->node_selector());
  }
  if (!changed) return cache_.Refresh(*verdicts_);

  plans_.clear();
  std::vector<DemandPtr> demands;
  for (const Entry& entry : entries_) {
    if (entry.allocation == nullptr) demands.push_back(entry.wish.demand);
  }
  if (!extended_.empty()) demands.push_back(DemandFor(std::vector<bool>(extended_.size(), true)));
  std::vector<uint64_t> key = {demands.size()};
  for (const DemandPtr& demand : demands) key.push_back(demand->id);
  for (const Symbol& resource : resources_) key.push_back(resource.id());
  verdicts_ = cache_.VerdictsFor(key);
  verdicts_->demands = std::move(demands);
}

PodClaims::Plan& PodClaims::PlanFor(const NodeInfo& node) {
  std::vector<bool> served(extended_.size());
  for (size_t i = 0; i < served.size(); ++i) served[i] = node.resource(resources_[i]).allocatable == 0;
  const auto [found, added] = plans_.try_emplace(served);
  Plan& plan = found->second;
  if (!added) return plan;
  for (const Entry& entry : entries_) {
    if (entry.allocation == nullptr) plan.wishes.push_back(entry.wish);
  }
  if (std::ranges::count(served, true) > 0)
    plan.wishes.push_back({Cat(pod_.namespace_name(), "/", ExtendedClaimNameOf(pod_)), DemandFor(served)});
  // A claim that a trial has deallocated may name a class that has gone since.
  if (std::ranges::all_of(plan.wishes,
                          [&](const Wish& wish) { return FindMissingClass(cache_, *wish.demand).empty(); }))
    plan.allocator.emplace(cache_, plan.wishes);
  return plan;
}

std::span<const Wish> PodClaims::WishesOn(const NodeInfo& node) {
  Resolve();
  return PlanFor(node).wishes;
}

bool PodClaims::Judge(const NodeInfo& node) {
  if (searches_given_up_ == kMostSearchesGivenUp) {
    error_ = Cat("timed out trying to allocate devices on ", kMostSearchesGivenUp, " nodes, and has more to search");
    return false;
  }
  Plan& plan = PlanFor(node);
  const Allocator::Outcome outcome =
      plan.allocator ? plan.allocator->Search(cache_.inventory().ReachOf(node)) : Allocator::Outcome::kNone;
  if (outcome == Allocator::Outcome::kError) {
    error_ = plan.allocator->error();
    return false;
  }
  searches_given_up_ += outcome == Allocator::Outcome::kGaveUp ? 1 : 0;
  verdicts_->known.Insert(node.slot);
  verdicts_->fits.Assign(node.slot, outcome == Allocator::Outcome::kFound);
  verdicts_->gave_up.Assign(node.slot, outcome == Allocator::Outcome::kGaveUp);
  return true;
}

bool PodClaims::IsPromisedTooSoon() const {
  return std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.allocation != nullptr && !entry.claim->settled &&
           std::ranges::any_of(entry.claim->uses, [](const Use& use) { return Inventory::IsOverdrawn(*use.usage); });
  });
}

PodClaims::Fit PodClaims::Check(const NodeInfo& node) {
  Resolve();
  if (!verdicts_->known.contains(node.slot) && !Judge(node)) return Fit::kError;
  if (verdicts_->gave_up.contains(node.slot)) return Fit::kGaveUp;
  if (!verdicts_->fits.contains(node.slot)) return Fit::kCannotAllocate;
  bool in_reach = true;
  for (Entry& entry : entries_) {
    if (entry.allocation == nullptr || entry.nodes.contains(node.slot)) continue;
    entry.has_excluded = true;
    in_reach = false;
  }
  if (!in_reach) return Fit::kOutOfReach;
  return IsPromisedTooSoon() ? Fit::kCannotAllocate : Fit::kFits;
}

bool PodClaims::Filter(NodeSet& nodes) {
  Resolve();
  const NodeSet unknown = nodes - verdicts_->known;
  const NodeInfo* last = nullptr;
  for (const Slot slot : unknown) {
    const NodeInfo& node = cache_.cluster().nodes().at(slot);
    // Where devices are on the network, node after node reaches the same.
    if (last != nullptr && extended_.empty() && cache_.inventory().ReachOf(node) == cache_.inventory().ReachOf(*last)) {
      verdicts_->known.Insert(slot);
      verdicts_->fits.Assign(slot, verdicts_->fits.contains(last->slot));
      verdicts_->gave_up.Assign(slot, verdicts_->gave_up.contains(last->slot));
    } else if (!Judge(node)) {
      return false;
    }
    last = &node;
  }
  nodes &= verdicts_->fits;
  for (const Entry& entry : entries_) {
    if (entry.allocation != nullptr) nodes &= entry.nodes;
  }
  if (IsPromisedTooSoon()) nodes.Clear();
  return true;
}

void PodClaims::Reserve(const NodeInfo& node, Order order, cluster::Reservation& reservation) {
  Resolve();
  Plan& plan = PlanFor(node);
  if (!plan.wishes.empty()) {
    const Reach& reach = cache_.inventory().ReachOf(node);
    Reach preferred = reach;
    order(preferred.devices);
    // In another order, the search may run out of steps, or come to a device that a selector fails on.
    const auto finds = [&](const Reach& in) { return plan.allocator->Search(in) == Allocator::Outcome::kFound; };
    if (!plan.allocator || (!finds(preferred) && !finds(reach))) return;
    for (const Wish& wish : plan.wishes) reservation.push_back(PromiseOf(wish, plan.allocator->picks(), node));
  }
  for (const Entry& entry : entries_) {
    if (entry.allocation != nullptr) reservation.push_back(PromiseOf(*entry.claim));
  }
}

std::string PodClaims::Explain(const NodeInfo& node) {
  const Fit fit = Check(node);
  if (fit == Fit::kError) return {};
  Plan& plan = PlanFor(node);
  if (plan.allocator && !verdicts_->fits.contains(node.slot) && fit != Fit::kGaveUp)
    return DescribeShortfall(*plan.allocator, plan.wishes, cache_.inventory().ReachOf(node));
  for (const Entry& entry : entries_) {
    if (fit == Fit::kOutOfReach && entry.allocation != nullptr && !entry.nodes.contains(node.slot))
      return Cat("claim ", entry.claim->name(), " has devices that the node does not reach");
  }
  return fit == Fit::kCannotAllocate && IsPromisedTooSoon() ? "its devices are those of pods that are being preempted"
                                                            : "";
}

const Claim* PodClaims::FindIdleObstacle() const {
  for (const Entry& entry : entries_) {
    if (!entry.has_excluded || entry.claim->record().allocation() == nullptr || !entry.claim->holds.empty()) continue;
    const auto& consumers = Each(entry.claim->record().reserved_for());
    const auto is_this_pod = [&](const fb::ClaimConsumer* consumer) { return View(consumer->uid()) == pod_.uid; };
    if (std::all_of(consumers.begin(), consumers.end(), is_this_pod) &&
        std::ranges::none_of(entry.claim->users, [](const Pod* user) { return user->node != nullptr; })) {
      return entry.claim;
    }
  }
  return nullptr;
}

bool PodClaims::AwaitsDeallocation() const {
  if (pod_.nominated_reservation == nullptr) return false;
  const auto is_draining = [&](const Claim* claim) {
    return Each(claim->record().reserved_for()).size() > 0 &&
           std::ranges::none_of(cache_.PodsUsing(*claim), [](const Pod* user) { return user->node != nullptr; });
  };
  for (const cluster::Promise& promise : *pod_.nominated_reservation) {
    if (promise.kind != fb::PromiseKind::Device) continue;
    for (const fb::DeviceResult* result : Each(OrEmpty(DevicesOf(promise).allocation()).results())) {
      const Pool* pool = cache_.inventory().FindPool(View(result->driver()), View(result->pool()));
      if (pool == nullptr) continue;
      // With counters, it is the pool's other devices that have to come free.
      for (const auto& [name, usage] : pool->usages) {
        if (std::ranges::any_of(usage.holders, is_draining)) return true;
      }
    }
  }
  return false;
}

}  // namespace berth::devices
