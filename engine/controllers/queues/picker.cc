#include "engine/controllers/queues/picker.h"

#include "engine/cluster/node_selection.h"
#include "engine/framework/attempt.h"
#include "engine/preemption/preemptor.h"
#include "engine/state/needs.h"

namespace berth::queues {
namespace {

using lifecycle::Help;

// Planning a claim is costly, so after this many kinds of pod of one queue have failed, the rest are not asked.
constexpr size_t kMostFailedClaims = 64;

bool GoesBefore(const Pod& pod, const Pod* best) { return best == nullptr || shares::ByRank()(&pod, best); }

}  // namespace

Picker::Picker(const State& state, const Rehearser& rehearser)
    : state_(state),
      rehearser_(rehearser),
      tree_(state.shares()->tree()),
      accounts_(state.shares()->accounts()),
      backlog_(state.shares()->backlog()) {}

const Pod* Picker::Next() {
  backlog_.Settle();
  const Pod* owed = backlog_.FindOwed([&](QueueId queue) { return FirstOwed(queue); });
  if (owed != nullptr && !tree_.has_passive_queues()) return owed;
  // A queue that takes nothing back is not in that lane, and has its turn at free room all the same.
  const Pod* any = FirstOfAny();
  if (owed == nullptr || any == nullptr) return owed != nullptr ? owed : any;
  return backlog_.Precedes(any->share, owed->share) && rehearser_.ApplicantOf(*any).IsOwed() ? any : owed;
}

const Pod* Picker::FirstOfAny() {
  const Pod* first =
      backlog_.FindIn(shares::kReady, [&](QueueId queue) { return *backlog_.line(queue).ready.begin(); });
  const auto consider = [&](const Pod* pod) {
    if (pod != nullptr && (first == nullptr || backlog_.Precedes(pod->share, first->share))) first = pod;
  };
  consider(backlog_.FindHeldBack([&](QueueId queue) { return FirstWithQuota(queue, nullptr); }));
  for (const cluster::Slot slot : backlog_.open_nodes()) {
    if (!StaysOpen(slot)) continue;
    consider(backlog_.FindIn(shares::kParked, [&](QueueId queue) { return FirstWithRoom(queue, nullptr); }));
    break;
  }
  return first == nullptr ? nullptr : FirstThatCanStart(first->share);
}

const Pod* Picker::FirstOwed(QueueId queue) {
  const shares::Line& line = backlog_.line(queue);
  const auto is_owed = [&](const Pod& pod) {
    return tree_[queue].reclaims != fb::ReclaimFrom::Nobody && rehearser_.ApplicantOf(pod).IsOwed();
  };
  bool may_claim = false;
  line.parked.ForEachWith([&](const Amounts& amounts) { return MayClaim(queue, amounts); },
                          [&](const Pod&) { return !(may_claim = true); });
  const Pod* ready = line.ready.empty() ? nullptr : *line.ready.begin();
  if (!may_claim && (ready == nullptr || !is_owed(*ready))) return nullptr;

  const Pod* starter = FirstThatCanStart(queue);
  const Pod* first = may_claim ? FirstClaimant(queue, starter) : starter;
  if (first != starter || (first != nullptr && ((first == ready && !may_claim) || is_owed(*first)))) return first;
  backlog_.NoteHungry(queue);
  return nullptr;
}

const Pod* Picker::FirstThatCanStart(QueueId queue) {
  const shares::Line& line = backlog_.line(queue);
  const Pod* best = line.ready.empty() ? nullptr : *line.ready.begin();
  return FirstWithRoom(queue, backlog_.has_new_quota() ? FirstWithQuota(queue, best) : best);
}

const Pod* Picker::FirstWithQuota(QueueId queue, const Pod* best) {
  std::vector<const Pod*> without_room;
  std::unordered_map<const void*, Amounts> gang_needs;
  std::vector<const Pod*> members;
  const auto allowed = [&](const Amounts& need) { return !accounts_.ShortageOf(queue, need); };
  backlog_.line(queue).held_back.ForEachWith(allowed, [&](const Pod& pod) {
    if (!GoesBefore(pod, best)) return false;
    if (gang_needs.contains(LikenessOf(pod))) {
      members.push_back(&pod);
      return true;
    }
    const Applicant applicant = rehearser_.ApplicantOf(pod);
    // An attempt is what parks a gang that has an obstacle of its own.
    const bool blocked = applicant.divided || (applicant.gang && !applicant.gang->Obstacle().empty());
    if (!blocked && applicant.Shortage()) {
      if (!applicant.gang || pod.group->in_subgroups > 0 || std::ranges::any_of(applicant.promised, std::identity()))
        return true;
      gang_needs.emplace(LikenessOf(pod), applicant.need);
      members.push_back(&pod);
    } else if (pod.asks_for_room && WouldFailAgain(pod)) {
      without_room.push_back(&pod);
    } else {
      best = &pod;
    }
    return best != &pod;
  });
  // A member is filed by its own needs at first. By the whole gang's, it is passed over until those are allowed.
  for (const Pod* pod : members) backlog_.NoteHeldBack(*pod, gang_needs.at(LikenessOf(*pod)));
  for (const Pod* pod : without_room)
    backlog_.NoteNoRoom(*pod, *state::NeedOf(state_.framework(), state_.settings(), *pod));
  return best;
}

const Pod* Picker::FirstWithRoom(QueueId queue, const Pod* best) {
  const shares::Line& line = backlog_.line(queue);
  const Pod* head = nullptr;
  line.parked.ForEachWith([](const Amounts&) { return true; },
                          [&](const Pod& pod) { return (head = &pod) == nullptr; });
  for (const cluster::Slot slot : backlog_.open_nodes()) {
    if (line.short_of_room.size() == 0 || !GoesBefore(*head, best)) break;
    const cluster::NodeTable& nodes = state_.cluster().nodes();
    const Pod* helped = nodes.all().contains(slot) ? FirstHelped(line.short_of_room, nodes.at(slot), best) : nullptr;
    if (helped == nullptr && best == nullptr) StaysOpen(slot);
    if (helped != nullptr) best = helped;
  }
  return best;
}

bool Picker::MayClaim(QueueId queue, const Amounts& amounts) const {
  const shares::Queue& spec = tree_[queue];
  const shares::Accounts::Placed& own = accounts_.placed(queue);
  if (spec.preempts && !own.empty() && own.begin()->second->priority() < -amounts.back()) return true;
  if (spec.reclaims == fb::ReclaimFrom::Nobody) return false;
  if (accounts_.IsWithinShare(queue, amounts)) return true;
  // Unlike IsWithinNominal, this must hold for all smaller amounts too.
  bool guaranteed = false;
  for (size_t r = 0; r + 1 < amounts.size(); ++r) {
    if (!tree_[spec.parent].guarantees[r]) continue;
    const cluster::Wide room = spec.nominal[r] - accounts_.lasting().used(queue, r);
    if (amounts[r] > 0 && amounts[r] > room) return false;
    guaranteed |= room > 0;
  }
  return guaranteed;
}

const Pod* Picker::FirstClaimant(QueueId queue, const Pod* best) {
  std::set<const void*> failed;
  backlog_.line(queue).parked.ForEachWith([&](const Amounts& amounts) { return MayClaim(queue, amounts); },
                                          [&](const Pod& pod) {
                                            if (!GoesBefore(pod, best)) return false;
                                            if (failed.insert(LikenessOf(pod)).second && rehearser_.WouldClaim(pod))
                                              best = &pod;
                                            return best != &pod && failed.size() < kMostFailedClaims;
                                          });
  return best;
}

bool Picker::StaysOpen(cluster::Slot slot) {
  const cluster::NodeTable& nodes = state_.cluster().nodes();
  if (nodes.all().contains(slot) && FirstHelped(backlog_.short_of_room(), nodes.at(slot), nullptr) != nullptr)
    return true;
  backlog_.open_nodes().Erase(slot);
  return false;
}

// Those that the node has room for and their queue has no quota for are filed by that from now on.
const Pod* Picker::FirstHelped(const queue::WaitIndex& index, const NodeInfo& node, const Pod* best) {
  const auto [anchors, added] = anchors_.try_emplace(node.slot);
  if (added) anchors->second = AnchorsOf(node);
  const Pod* first = nullptr;
  std::vector<const Pod*> held_back;
  for (const queue::WaitClass* pods : index.ClassesFor(anchors->second)) {
    std::optional<int64_t> lowness;
    Amounts room;
    const auto available = [&](const Amounts& amounts) {
      if (std::exchange(lowness, amounts[state::kLowness]) != amounts[state::kLowness])
        room = RoomFor(*pods->any().shape, static_cast<int32_t>(-*lowness), node);
      return std::equal(amounts.begin() + state::kFirstRequest, amounts.end(), room.begin(), std::less_equal());
    };
    pods->ForEachWith(available, [&](const Pod& pod) {
      if (!GoesBefore(pod, first != nullptr ? first : best)) return false;
      if (accounts_.ShortageOf(pod.share, accounts_.Find(pod)->amounts) ||
          (IsFixed(state_, tree_[pod.share], pod) && rehearser_.ApplicantOf(pod).fixed_shortage)) {
        held_back.push_back(&pod);
        return true;
      }
      const Help help = HelpOf(node, pod);
      if (help == Help::kYes) first = &pod;
      return help == Help::kNo;
    });
  }
  for (const Pod* pod : held_back) backlog_.NoteHeldBack(*pod, accounts_.Find(*pod)->amounts);
  return first;
}

// What is free, with what an ordinary attempt could get by preempting pods that are in no queue.
Amounts Picker::RoomFor(const cluster::Shape& shape, int32_t priority, const NodeInfo& node) const {
  const framework::Profile& profile = *state_.framework().ProfileOf(shape);
  const bool preempts = profile.MayPreempt(shape);
  Amounts amounts;
  for (const cluster::Request& request : profile.RoomNeeded(shape)) {
    cluster::Wide room = node.resource(request.resource).allocatable - node.resource(request.resource).requested;
    for (const Pod* pod : node.pods) {
      if (preempts && (pod->share == shares::kSite || priority >= preemption::kCriticalPriority) &&
          pod->priority() < priority)
        room += pod->shape->requests.Of(request.resource);
    }
    for (const Pod* nominee : node.nominated) {
      if (DefendedPriority(*nominee) >= priority) room -= nominee->shape->requests.Of(request.resource);
    }
    amounts.push_back(cluster::Saturate(std::max<cluster::Wide>(room, 0)));
  }
  return amounts;
}

// A yes is certain, since a pod that is picked and fails as before would be picked again.
Help Picker::HelpOf(const NodeInfo& node, const Pod& pod) {
  const auto [known, added] = helps_.try_emplace({LikenessOf(pod), pod.entry->wake_on, node.slot}, Help::kYes);
  if (!added || framework::Attempt(state_.framework(), pod).StatusOf(node).ok()) return known->second;
  const NodeInfo* const nodes[] = {&node};
  const Help help = lifecycle::HelpOfNodes(state_, pod, nodes);
  return known->second = help == Help::kYes && WouldFailAgain(pod) ? Help::kNo : help;
}

bool Picker::WouldFailAgain(const Pod& pod) {
  const auto [known, added] = failures_.try_emplace({LikenessOf(pod), pod.entry->wake_on});
  if (added) known->second = rehearser_.WouldFailAgain(pod);
  return known->second;
}

const void* Picker::LikenessOf(const Pod& pod) {
  if (pod.group != nullptr && pod.group->in_subgroups == 0) {
    const auto [together, added] = tried_together_.try_emplace(pod.group);
    if (added) together->second = rehearser_.ApplicantOf(pod).gang.has_value();
    if (together->second) return pod.group;
  }
  return lifecycle::IsTypical(state_, pod) ? static_cast<const void*>(pod.shape.get()) : &pod;
}

}  // namespace berth::queues
