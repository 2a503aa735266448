// StatefulSets: a pod for each ordinal, which keeps its name.
#include "engine/controllers/workloads/stateful_set.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "engine/controllers/workloads/keeper.h"

namespace berth::workloads {
namespace {

// The hash of the template that all pods last had. Those below the partition are still made from it.
constexpr std::string_view kCurrentHash = "current-revision";

class StatefulSetKeeper final : public Keeper {
 public:
  explicit StatefulSetKeeper(const Setup& setup) : Keeper(setup), claim_stems_(ClaimStemsOf(object_)) {
    for (int64_t i = 0; i < replicas(); ++i) vacant_.insert(vacant_.end(), spec().first_ordinal() + i);
    unsettled_ = vacant_;
  }

  Json Status() const override {
    const int64_t current = CurrentHash();
    const auto ready = std::ranges::count_if(members_, [](const auto& entry) { return entry.second.ready; });
    return Json::Object({{"replicas", int64_t{std::ssize(members_)}},
                         {"readyReplicas", UnlessZero(ready)},
                         {"availableReplicas", total().available},
                         {"currentReplicas", UnlessZero(TallyOf(current).live)},
                         {"updatedReplicas", UnlessZero(TallyOf(hash_).live)},
                         {"currentRevision", FormatHash(current)},
                         {"updateRevision", FormatHash(hash_)}});
  }

 private:
  bool ordered() const { return spec().pod_management_policy() == fb::PodManagementPolicy::OrderedReady; }
  bool IsHeldBack(int64_t ordinal) const { return ordinal - spec().first_ordinal() < rollout().partition(); }

  int64_t CurrentHash() const {
    if (const int64_t noted = notes_.Get(kCurrentHash); noted != 0) return noted;
    return wanted_.empty() ? hash_ : wanted_.begin()->second->revision;
  }

  void Describe(const Pod& pod, Member& member) const override {
    member.index = OrdinalOf(pod.name(), object_.name()).value_or(-1);
  }

  void Count(const Member& member, int sign) override {
    const int64_t ordinal = member.index;
    if (ordinal < 0) return;
    const bool present = sign > 0;
    const bool wanted = ordinal >= spec().first_ordinal() && ordinal < end_;
    auto& pods = wanted ? wanted_ : condemned_;
    if (present) {
      pods[ordinal] = &member;
    } else {
      pods.erase(ordinal);
    }
    const bool down = member.standing != Standing::kAvailable;
    if (!wanted) {
      SetMembership(condemned_down_, ordinal, present && down);
      return SetMembership(condemned_staying_, ordinal, present && member.standing != Standing::kLeaving);
    }
    SetMembership(vacant_, ordinal, !present || member.standing == Standing::kFinished);
    SetMembership(unsettled_, ordinal, !present || down);
    const bool outdated = present && member.live() && member.revision != hash_ && !IsHeldBack(ordinal);
    SetMembership(outdated_, ordinal, outdated);
    SetMembership(outdated_down_, ordinal, outdated && !member.ready);
  }

  // Moves the end of the wanted ordinals, one at a time.
  void Rescaled() override {
    const int64_t end = spec().first_ordinal() + replicas();
    const bool grows = end > end_;
    while (end_ != end) {
      const int64_t ordinal = grows ? end_ : end_ - 1;
      const std::string pod_key = Cat(object_.namespace_name(), "/", object_.name(), "-", ordinal);
      const Member* member = FindMember(pod_key);
      if (member != nullptr) Count(*member, -1);
      end_ += grows ? 1 : -1;
      SetMembership(vacant_, ordinal, grows);
      SetMembership(unsettled_, ordinal, grows);
      if (member != nullptr) Count(*member, 1);
      Touch(pod_key);
    }
  }

  void Notice(const Member& member, Plan& plan) override {
    if (!member.pod->pending() || !member.live() || !IsWantedOrdinal(spec(), member.index)) return;
    const bool lacks_claim = std::ranges::any_of(claim_stems_, [&](const std::string& stem) {
      return state_.volumes().FindClaim(Cat(object_.namespace_name(), "/", stem, "-", member.index)) == nullptr;
    });
    if (lacks_claim) plan.needs_claims.push_back({hash_, member.index});
  }

  void Decide(Plan& plan) override {
    const bool complete = !spec().on_delete() && TallyOf(hash_).live >= replicas() && total().ready >= replicas();
    const int64_t current = complete ? hash_ : CurrentHash();
    notes_.Set(kCurrentHash, current);
    KeepHistory(current);

    for (const int64_t ordinal : vacant_) {
      if (ordered() && ordinal != *unsettled_.begin()) break;
      const auto finished = wanted_.find(ordinal);
      plan.create.push_back({.revision = IsHeldBack(ordinal) && !TemplateFor(current).empty() ? current : hash_,
                             .index = ordinal,
                             .replaces = finished == wanted_.end() ? nullptr : finished->second->pod});
    }
    ScaleDown(plan);
    if (!spec().on_delete()) Update(plan);
  }

  // From the highest ordinal down. In order, a pod goes only while all below it are well.
  void ScaleDown(Plan& plan) {
    if (!ordered()) {
      for (auto at = condemned_staying_.rbegin(); at != condemned_staying_.rend(); ++at)
        plan.retire.push_back({condemned_.at(*at)->pod, fb::EvictReason::ScaledDown});
    } else if (unsettled_.empty() && !condemned_.empty()) {
      const Member& last = *condemned_.rbegin()->second;
      const bool blocked = last.standing == Standing::kLeaving ||
                           (last.standing == Standing::kDown && *condemned_down_.begin() != last.index);
      if (!blocked) plan.retire.push_back({last.pod, fb::EvictReason::ScaledDown});
    }
  }

  void Update(Plan& plan) {
    if (outdated_.empty()) return;
    const int64_t next = *outdated_.rbegin();
    const bool its_turn =
        ordered() ? unsettled_.empty() && condemned_.empty() : unsettled_.empty() || *unsettled_.rbegin() <= next;
    if (its_turn) return plan.retire.push_back({wanted_.at(next)->pod, fb::EvictReason::Replaced});
    // Kubernetes would wait for ever for an outdated pod that is not ready, even once its template has been mended.
    const Tally updated = TallyOf(hash_);
    if (!outdated_down_.empty() && total().leaving == 0 && updated.available == updated.live && plan.create.empty())
      plan.retire.push_back({wanted_.at(*outdated_down_.rbegin())->pod, fb::EvictReason::Replaced});
  }

  const std::vector<std::string> claim_stems_;
  // One past the last wanted ordinal, as the indexes below have it.
  int64_t end_ = spec().first_ordinal() + replicas();
  // By ordinal: the pods within `replicas`, and those beyond.
  std::map<int64_t, const Member*> wanted_;
  std::map<int64_t, const Member*> condemned_;
  // Wanted ordinals: without a pod that can run; without one that is available; to be replaced; and also not ready.
  std::set<int64_t> vacant_;
  std::set<int64_t> unsettled_;
  std::set<int64_t> outdated_;
  std::set<int64_t> outdated_down_;
  // Condemned ones: not available; not yet asked to go.
  std::set<int64_t> condemned_down_;
  std::set<int64_t> condemned_staying_;
};

}  // namespace

std::optional<int64_t> OrdinalOf(std::string_view name, std::string_view stem) {
  if (name.size() < stem.size() + 2 || !name.starts_with(stem) || name[stem.size()] != '-') return std::nullopt;
  name.remove_prefix(stem.size() + 1);
  uint32_t ordinal = 0;
  if (!absl::SimpleAtoi(ToAbsl(name), &ordinal) || Cat(ordinal) != name) return std::nullopt;
  return ordinal;
}

std::vector<std::string> ClaimStemsOf(const StoredObject& set) {
  std::vector<std::string> stems;
  for (const fb::ClaimTemplate* claim : Each(set.body<fb::Workload>().volume_claim_templates()))
    stems.push_back(Cat(View(OrEmpty(claim->metadata()).name()), "-", set.name()));
  return stems;
}

bool IsWantedOrdinal(const fb::Workload& set, int64_t ordinal) {
  return ordinal >= set.first_ordinal() && ordinal - set.first_ordinal() < set.replicas().value_or(1);
}

std::unique_ptr<Keeper> MakeStatefulSetKeeper(const Keeper::Setup& setup) {
  return std::make_unique<StatefulSetKeeper>(setup);
}

}  // namespace berth::workloads
