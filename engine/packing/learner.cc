// Pods are counted when they arrive, not when they are placed: those that find no room are the ones to keep room for.
#include <bit>

#include "engine/devices/device_cache.h"
#include "engine/packing/needs.h"
#include "engine/packing/packing.h"
#include "schema/manifest/names.h"

namespace berth::packing {
namespace {

using cluster::Pod;

// When the table is full, a new need takes the place of the rarest.
constexpr size_t kMaxNeeds = 256;
// All weights are halved each time that this many needs have been counted, so that the past fades.
constexpr int64_t kHalfLife = 2048;
// So that a need that was seen once outlasts two halvings.
constexpr int64_t kWeightOfAPod = 4;

// Keeps five binary digits, so that pods that differ by a few percent count as the same.
int64_t Coarse(int64_t amount) {
  const int dropped = std::max(static_cast<int>(std::bit_width(static_cast<uint64_t>(amount))) - 5, 0);
  return amount >> dropped << dropped;
}

class Learner final : public controllers::Controller {
 public:
  explicit Learner(controllers::Wiring& wiring) : Controller(wiring), devices_(devices::CacheOf(state_.cluster())) {}

  void Reconcile(const state::Changes& changes) override {
    const std::optional<int64_t> seen = state_.notes().Find(kNeedsSeen, kAllNeeds);
    std::set<const Pod*, cluster::ByArrival> pods;
    if (seen) {
      pods = PodsToCount(changes);
    } else {
      // The preset has just been chosen.
      state_.cluster().ForEachPod([&](const Pod& pod) { pods.insert(&pod); });
    }
    std::vector<Need> needs;
    for (const Pod* pod : pods) {
      if (AddNeedsOf(*pod, needs)) {
        actions_.DeleteNote(kUncounted, pod->key);
      } else {
        actions_.PutNote(kUncounted, pod->key, {});
      }
    }
    if (!seen || !needs.empty()) Count(needs, seen.value_or(0));
  }

 private:
  std::set<const Pod*, cluster::ByArrival> PodsToCount(const state::Changes& changes) {
    const bool any_uncounted = state_.notes().HasAny(kUncounted);
    const auto is_uncounted = [&](const Pod& pod) { return any_uncounted && state_.notes().Find(kUncounted, pod.key); };
    std::set<const Pod*, cluster::ByArrival> pods;
    for (const state::PodChange& change : changes.pods) {
      if (!change.added && !any_uncounted) continue;
      const Pod* pod = state_.cluster().FindPod(change.key);
      if (pod == nullptr) {
        actions_.DeleteNote(kUncounted, change.key);
      } else if (change.added || is_uncounted(*pod)) {
        pods.insert(pod);
      }
    }
    if (!any_uncounted) return pods;
    changes.ForEachOf(devices::kResourceClaim, [&](std::string_view key) {
      const devices::Claim* claim = devices_.FindClaim(key);
      if (claim == nullptr) return;
      for (const Pod* user : claim->users) {
        if (is_uncounted(*user)) pods.insert(user);
      }
    });
    return pods;
  }

  // False, and nothing is added, if one of its claims is not there yet.
  bool AddNeedsOf(const Pod& pod, std::vector<Need>& all) const {
    const cluster::Requests& requests = pod.shape->requests;
    const cluster::ResourceNames& names = state_.cluster().names();
    const Need base{Coarse(requests.Of(names.cpu)), Coarse(requests.Of(names.memory))};
    std::vector<Need> needs;
    for (const auto& [resource, amount] : std::span(requests.taken).first(requests.real_count)) {
      if (schema::IsExtendedResource(resource.text()))
        needs.push_back({base.cpu, base.memory, amount, std::string(resource.text())});
    }
    if (pod.shape->has_device_claims()) {
      for (const devices::Claim* claim : devices_.ClaimsOf(pod)) {
        if (claim->object == nullptr) return false;
        const bool joins_others = claim->users.size() > 1 && claim->allocation != nullptr;
        if (!claim->extended && !joins_others) AddRequests(*devices_.DemandOf(*claim), base, needs);
      }
    }
    all.insert(all.end(), needs.begin(), needs.end());
    return true;
  }

  // Of a request with several options, the first stands for all. Requests for the same add up.
  static void AddRequests(const devices::Demand& demand, const Need& base, std::vector<Need>& needs) {
    for (const std::vector<devices::Option>& options : demand.requests) {
      if (options.empty() || options[0].spec->all() || options[0].spec->admin_access()) continue;
      Need need{base.cpu, base.memory, options[0].spec->count(), std::string(View(options[0].spec->class_name()))};
      for (const auto& [name, amount] : options[0].capacity)
        need.capacity.emplace_back(name, cluster::Saturate(amount));
      const auto same = std::ranges::find_if(
          needs, [&](const Need& other) { return other.resource == need.resource && other.capacity == need.capacity; });
      if (same == needs.end()) {
        needs.push_back(std::move(need));
      } else {
        same->count = cluster::Saturate(cluster::Wide{same->count} + need.count);
      }
    }
  }

  void Count(const std::vector<Need>& needs, int64_t seen) {
    std::map<std::string, int64_t> before;
    state_.notes().ForEach(kNeeds, "",
                           [&](std::string_view subject, int64_t weight) { before.emplace(subject, weight); });
    std::map<std::string, int64_t> weights = before;
    for (const Need& need : needs) {
      const std::string subject = need.Subject();
      if (weights.size() >= kMaxNeeds && !weights.contains(subject)) {
        weights.erase(std::ranges::min_element(weights, {}, [](const auto& entry) { return entry.second; }));
      }
      weights[subject] += kWeightOfAPod;
      if (++seen % kHalfLife != 0) continue;
      for (auto& [_, weight] : weights) weight /= 2;
      std::erase_if(weights, [](const auto& entry) { return entry.second == 0; });
    }
    for (const auto& [subject, _] : before) {
      if (!weights.contains(subject)) actions_.DeleteNote(kNeeds, subject);
    }
    for (const auto& [subject, weight] : weights) {
      const auto old = before.find(subject);
      if (old == before.end() || old->second != weight) actions_.PutNote(kNeeds, subject, weight);
    }
    actions_.PutNote(kNeedsSeen, kAllNeeds, seen);
  }

  const devices::DeviceCache& devices_;
};

}  // namespace

std::unique_ptr<controllers::Controller> MakeLearner(controllers::Wiring& wiring) {
  return std::make_unique<Learner>(wiring);
}

}  // namespace berth::packing
