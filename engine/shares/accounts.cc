#include "engine/shares/accounts.h"

#include "engine/devices/demand.h"
#include "schema/base/scalars.h"

namespace berth::shares {
namespace {

// Far enough off to be never, and near enough to be turned into milliseconds.
constexpr int64_t kEndOfTime = int64_t{1} << 40;

uint64_t WorkloadOf(const Pod& pod) {
  if (pod.group != nullptr) return schema::StableHash(pod.group->key);
  return schema::StableHash(pod.shape->IsOwnedBy("Job") ? View(pod.shape->record().owner()->uid()) : pod.key);
}

int64_t StartOf(const Pod& pod) {
  if (!pod.bound()) return kEndOfTime;
  return std::clamp<int64_t>(pod.start_time.value_or(pod.bound_node ? pod.bound_time : pod.creation_time), 0,
                             kEndOfTime);
}

bool Demands(const Charge& charge) { return charge.standing != Charge::kNothing && charge.queue != kSite; }

}  // namespace

int64_t RipeAt(const Charge& charge, int64_t min_runtime_ms) { return charge.start * 1000 + min_runtime_ms; }

Accounts::Accounts(const cluster::Cluster& cluster, const Tree& tree)
    : cluster_(cluster),
      tree_(tree),
      capacity_(tree.resources().size()),
      outside_(capacity_),
      present_(tree),
      lasting_(tree),
      shares_(tree),
      tallies_(tree.size(), Tally{.used = capacity_, .backlog = capacity_}),
      placed_(tree.size()) {}

const Charge* Accounts::Find(const Pod& pod) const {
  const auto found = charges_.find(&pod);
  return found == charges_.end() ? nullptr : &found->second;
}

void Accounts::Doubt(const Pod& pod) {
  if (const auto found = charges_.find(&pod); found != charges_.end()) found->second.shape = 0;
}

Charge Accounts::Assess(const Pod& pod, bool waits) const {
  if (!waits && pod.node == nullptr) return {};
  const Charge* known = Find(pod);
  Charge charge;
  if (known != nullptr && known->shape == pod.shape->id) {
    charge = *known;
  } else {
    const Membership membership = tree_.MembershipOf(pod);
    charge = {.queue = membership.queue,
              .local_queue = membership.local_queue,
              .barred = !membership.obstacle.empty(),
              .priority = pod.priority(),
              .workload = WorkloadOf(pod),
              .shape = pod.shape->id,
              .amounts = Amounts(capacity_.size())};
    const auto add = [&](std::string_view resource, int64_t amount) {
      if (const auto r = tree_.IndexOf(resource))
        charge.amounts[*r] = cluster::Saturate(Wide{charge.amounts[*r]} + amount);
    };
    const cluster::Requests& requests = pod.shape->requests;
    for (size_t i = 0; i < requests.real_count; ++i) add(requests.taken[i].resource.text(), requests.taken[i].amount);
    for (const auto& [name, count] : devices::CountDevices(cluster_.catalog(), pod))
      add(Cat(name, kDevicesSuffix), count);
  }
  charge.start = waits ? 0 : StartOf(pod);
  // A move keeps room for its pod, which asks for quota like any other.
  const bool promised = pod.nominated != nullptr && pod.nomination_cause != fb::NominationCause::Move;
  if (!waits) {
    charge.standing = pod.terminating() ? Charge::kLeaving : Charge::kPlaced;
  } else if (charge.barred || charge.queue == kSite || pod.missing_class) {
    charge.standing = Charge::kNothing;
  } else {
    charge.standing = promised ? Charge::kPromised : Charge::kWaiting;
  }
  return charge;
}

Charge Accounts::Replace(const Pod& pod, Charge charge) {
  const auto entry = charges_.try_emplace(&pod).first;
  Charge old = std::exchange(entry->second, std::move(charge));
  const Charge& now = entry->second;
  if (now != old) {
    Count(pod, old, -1);
    Count(pod, now, 1);
    // Starting a pod changes no demand, and must not unsettle the shares.
    if (Demands(old) != Demands(now) || old.queue != now.queue || old.amounts != now.amounts) {
      if (Demands(now)) shares_.AddDemand(now.queue, now.amounts, 1);
      if (Demands(old)) shares_.AddDemand(old.queue, old.amounts, -1);
    }
  }
  if (now.standing == Charge::kNothing) charges_.erase(entry);
  return old;
}

void Accounts::Count(const Pod& pod, const Charge& charge, int sign) {
  if (charge.standing == Charge::kNothing) return;
  if (charge.queue == kSite) {
    for (size_t r = 0; r < outside_.size(); ++r) {
      outside_[r] += Wide{charge.amounts[r]} * sign;
      shares_.SetSite(r, Spare(r));
    }
    return;
  }
  CountIn(tallies_[charge.queue], charge, sign);
  if (charge.local_queue != kSite) CountIn(tallies_[charge.local_queue], charge, sign);
  if (charge.lasts()) lasting_.Add(charge.queue, charge.amounts, sign);
  if (charge.standing == Charge::kLeaving || charge.standing == Charge::kPromised) {
    auto& pods = charge.standing == Charge::kLeaving ? leaving_ : promised_;
    sign > 0 ? void(pods.insert(&pod)) : void(pods.erase(&pod));
  }
  if (!charge.holds_room()) return;

  present_.Add(charge.queue, charge.amounts, sign);
  const Placed::key_type place(charge.priority, -charge.start, -static_cast<int64_t>(pod.arrival));
  sign > 0 ? void(placed_[charge.queue].emplace(place, &pod)) : void(placed_[charge.queue].erase(place));
  for (const int64_t ms : {tree_[charge.queue].reclaim_min_runtime_ms, tree_[charge.queue].preempt_min_runtime_ms}) {
    if (ms == 0 || charge.start == kEndOfTime) continue;
    sign > 0 ? ripenings_.insert(RipeAt(charge, ms)) : ripenings_.erase(ripenings_.find(RipeAt(charge, ms)));
  }
}

void Accounts::CountIn(Tally& tally, const Charge& charge, int sign) {
  const auto count = charge.holds_room() ? &Tally::Pods::placed : &Tally::Pods::waiting;
  tally.pods.*count += sign;
  Tally::Pods& workload = tally.workloads[charge.workload];
  workload.*count += sign;
  if (workload.placed == 0 && workload.waiting == 0) tally.workloads.erase(charge.workload);
  std::vector<Wide>& sums = charge.holds_room() ? tally.used : tally.backlog;
  for (size_t r = 0; r < sums.size(); ++r) sums[r] += Wide{charge.amounts[r]} * sign;
}

void Accounts::AddCapacity(size_t resource, Wide amount) {
  capacity_[resource] += amount;
  shares_.SetSite(resource, Spare(resource));
}

int64_t Accounts::Spare(size_t resource) const {
  return cluster::Saturate(std::max<Wide>(capacity_[resource] - outside_[resource], 0));
}

int64_t Accounts::LimitOf(QueueId queue, size_t resource) const {
  return queue == kSite && tree_[kSite].reserved[resource] > 0 ? Spare(resource) : tree_[queue].limit[resource];
}

std::optional<Shortage> Accounts::Check(const Usage& usage, QueueId queue, const Amounts& need) const {
  std::optional<Shortage> shortage;
  for (size_t r = 0; r < capacity_.size(); ++r) {
    int64_t amount = need[r];
    for (QueueId at = queue; amount > 0; at = tree_[at].parent) {
      // The nearest limit is the one to name.
      if (shortage && tree_[at].depth <= tree_[shortage->queue].depth) break;
      const int64_t limit = LimitOf(at, r);
      if (const int64_t excess = usage.Excess(at, r, amount, limit); excess > 0) shortage = {at, r, excess, limit};
      if (at == kSite) break;
      amount = usage.BeyondReserve(at, r, amount);
    }
  }
  return shortage;
}

std::optional<Shortage> Accounts::ShortageOf(QueueId queue, const Amounts& need, const Amounts* promised) {
  if (auto shortage = Check(present_, queue, need)) return shortage;
  if (promised != nullptr) lasting_.Add(queue, *promised, -1);
  const std::optional<Shortage> shortage = Check(lasting_, queue, need);
  if (promised != nullptr) lasting_.Add(queue, *promised, 1);
  return shortage;
}

bool Accounts::IsWithinShare(QueueId queue, const Amounts& need) const {
  for (size_t r = 0; r < capacity_.size(); ++r) {
    if (need[r] > 0 && lasting_.used(queue, r) + need[r] > shares_.Of(queue, r)) return false;
  }
  return true;
}

bool Accounts::IsWithinNominal(QueueId queue, const Amounts& need) const {
  bool guaranteed = false;
  for (size_t r = 0; r < capacity_.size(); ++r) {
    if (need[r] == 0 || !tree_[tree_[queue].parent].guarantees[r]) continue;
    if (lasting_.used(queue, r) + need[r] > tree_[queue].nominal[r]) return false;
    guaranteed = true;
  }
  return guaranteed;
}

// Below its nominal amounts, the level is from -1 to 0 by the fullest of them. Above, it is the most that the queue
// borrows of any resource, as a part of the site, over its weight. Serving the lowest level first therefore fills every
// queue to its fair share, and yet a level changes only with its own queue's use. Resources that no sibling is
// guaranteed only break ties.
Level Accounts::LevelOf(QueueId queue) const {
  const Queue& spec = tree_[queue];
  std::optional<double> guaranteed;
  double others = 0;
  for (size_t r = 0; r < capacity_.size(); ++r) {
    const auto used = static_cast<double>(lasting_.used(queue, r));
    const auto nominal = static_cast<double>(spec.nominal[r]);
    if (spec.nominal[r] == kUnlimited || (used == 0 && nominal == 0)) continue;
    const double weight = spec.weights[r] > 0 ? static_cast<double>(spec.weights[r]) : 1e-9;
    const double site = std::max(static_cast<double>(capacity_[r]), 1.0);
    const double level = used < nominal ? used / nominal - 1 : (used - nominal) / weight / site;
    if (tree_[spec.parent].guarantees[r]) {
      guaranteed = std::max(guaranteed.value_or(level), level);
    } else {
      others = std::max(others, level);
    }
  }
  return {guaranteed.value_or(0), others};
}

std::optional<int64_t> Accounts::NextRipening(int64_t after_ms) const {
  const auto next = ripenings_.upper_bound(after_ms);
  return next == ripenings_.end() ? std::nullopt : std::optional(*next);
}

}  // namespace berth::shares
