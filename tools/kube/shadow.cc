// A bind must be judged on the cluster that its scheduler saw. But a scheduler sends several Bindings at once, and they
// land out of order, and after other changes. So changes are held for a moment, and the binds among them are taken in
// the order of the scheduler's queue; where berth then disagrees, the neighbouring binds are tried first.
#include "tools/kube/shadow.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <list>
#include <map>
#include <set>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/mirror/mirror.h"
#include "tools/kube/mirror/reflector.h"

namespace berth::kube {
namespace {

constexpr std::chrono::seconds kHoldTime(1);
// These bound the attempts that one disagreement costs.
constexpr size_t kChangesLookedAt = 256;
constexpr size_t kBindsTried = 16;
// Once this far behind, binds are judged as they came.
constexpr std::chrono::seconds kLongestLag(60);

struct Judgement {
  bool feasible = false;
  bool best = false;
  std::string words;
};

Judgement Judge(const Explanation& explanation, const std::string& node) {
  const auto& nodes = explanation.nodes;
  const auto chosen = std::ranges::find(nodes, node, &Explanation::Node::name);
  if (chosen == nodes.end()) {
    return {.words = "not feasible: " + (nodes.empty() ? explanation.message : "berth knows no such node")};
  }
  if (!chosen->feasible) return {.words = "not feasible: " + absl::StrJoin(chosen->reasons, ", ")};
  const auto top = std::ranges::max_element(nodes, {}, [](const auto& n) { return std::pair(n.feasible, n.score); });
  // Both schedulers give a nominated pod its node without scoring.
  if (chosen->score == top->score || explanation.node == node) return {true, true, "feasible, and among the best"};
  return {true, false, Cat("feasible, but it scores ", chosen->score, " and ", top->name, " scores ", top->score)};
}

class Shadower {
 public:
  explicit Shadower(Context& context) : context_(context) {}

  absl::Status Run(const std::stop_token& stop) {
    context_.phase = Phase::kLoading;
    BERTH_RETURN_IF_ERROR(DropOpenEffects());
    BERTH_RETURN_IF_ERROR(mirror_.Load());
    reflectors_.Start();
    while (!reflectors_.loaded() && !stop.stop_requested()) {
      inbox_.Run(Instant::max(), stop);
      if (mirror_.full() || reflectors_.loaded()) Flush();
    }
    if (stop.stop_requested()) return failure_;
    context_.log(LogLevel::kInfo, "shadowing " + absl::StrJoin(context_.settings.scheduler_names, ", "));
    context_.phase = Phase::kShadowing;

    while (failure_.ok() && !stop.stop_requested()) {
      inbox_.Run(held_.empty() ? Instant::max() : held_.front().arrived + kHoldTime, stop);
      const Instant due = Clock::now() - kHoldTime;
      while (!held_.empty() && held_.front().arrived <= due && !stop.stop_requested()) Advance();
      Flush();
    }
    for (const Instant end = Clock::now() + kHoldTime; !held_.empty() && Clock::now() < end;) Advance();
    context_.log(LogLevel::kInfo, Cat("of ", context_.shadowed_binds.load(), " binds, ", context_.feasible_binds.load(),
                                      " were feasible and ", context_.best_binds.load(), " among the best"));
    return failure_;
  }

 private:
  struct Pending {
    std::string uid;
    // Counts all changes, as they arrive.
    uint64_t number = 0;
    std::string nominated_node;
  };
  struct Held {
    Change change;
    uint64_t number = 0;
    Instant arrived;
    // berth has agreed with this bind at a moment when it may have been decided.
    std::optional<Judgement> agreed;
  };
  using Place = std::list<Held>::iterator;

  // A store that has scheduled may hold room for binds that nobody will carry out now.
  absl::Status DropOpenEffects() {
    BERTH_ASSIGN_OR_RETURN(const std::vector<Effect> effects, context_.scheduler.OpenEffects());
    Batch batch;
    for (const Effect& effect : effects) batch.Settle(effect.id, Outcome::kRefused, "berth only shadows now");
    return context_.scheduler.Commit(std::move(batch)).status();
  }

  void Take(Change change) {
    const bool is_pod = change.ref.kind == "Pod";
    // A pod that only waits takes no room, so it can be stored at once, ready for its bind.
    const bool inert =
        is_pod && change.exists && !change.bound && !held_pods_.contains(NameIn(change.ref)) && !Renominates(change);
    Held held{std::move(change), ++arrivals_, Clock::now()};
    if (inert || !reflectors_.loaded()) return Apply(std::move(held));
    if (is_pod) held_pods_.insert(NameIn(held.change.ref));
    held_.push_back(std::move(held));
  }

  void Listed(const std::string& kind, const std::vector<Name>& names) {
    // The list is newer than all that is held of its kind.
    while (std::ranges::any_of(held_, [&](const Held& held) { return held.change.ref.kind == kind; })) Advance();
    mirror_.Retain(kind, names);
    if (kind != "Pod") return;
    const std::set<Name> listed(names.begin(), names.end());
    std::erase_if(pending_, [&](const auto& entry) { return !listed.contains(entry.first); });
  }

  const Pending* FindPending(const Change& change) const {
    const auto found = change.ref.kind == "Pod" ? pending_.find(NameIn(change.ref)) : pending_.end();
    return found != pending_.end() && found->second.uid == change.uid ? &found->second : nullptr;
  }

  bool IsBind(const Change& change) const { return change.bound && FindPending(change) != nullptr; }

  bool Renominates(const Change& change) const {
    const Pending* pending = FindPending(change);
    return pending != nullptr && change.standing && change.standing->nominated_node != pending->nominated_node;
  }

  void Apply(Held held) {
    Change& change = held.change;
    // The store takes a nomination of one of its own pods only when it first sees the pod.
    change.anew = Renominates(change);
    if (change.standing) {
      const Pending* before = FindPending(change);
      pending_[NameIn(change.ref)] = {change.uid, before != nullptr ? before->number : held.number,
                                      change.standing->nominated_node};
    } else if (change.ref.kind == "Pod") {
      pending_.erase(NameIn(change.ref));
    }
    mirror_.Add(std::move(change));
  }

  void Release(Place place) {
    if (place->change.ref.kind == "Pod") held_pods_.erase(held_pods_.find(NameIn(place->change.ref)));
    Apply(std::move(*place));
    held_.erase(place);
  }

  void Flush() { failure_.Update(mirror_.Commit().status()); }

  bool IsNear(const Held& held) const { return held.arrived - held_.front().arrived <= kHoldTime; }

  // The held binds that may have been decided next, the likeliest first.
  std::vector<Place> NextBinds() {
    std::vector<Place> binds;
    if (Clock::now() - held_.front().arrived > kLongestLag) return binds;
    std::set<Name> passed;
    auto place = held_.begin();
    for (size_t i = 0; i < kChangesLookedAt && place != held_.end() && IsNear(*place); ++i, ++place) {
      const Change& change = place->change;
      if (change.ref.kind != "Pod" || !passed.insert(NameIn(change.ref)).second || !IsBind(change)) continue;
      // A pod that was made after a change was also decided after it.
      if (FindPending(change)->number < held_.front().number) binds.push_back(place);
    }
    std::ranges::sort(binds, {}, [this](Place bind) {
      return std::pair(-int64_t{bind->change.pod.priority}, FindPending(bind->change)->number);
    });
    binds.resize(std::min(binds.size(), kBindsTried));
    return binds;
  }

  // On the store as it is now.
  Judgement Try(Held& bind) {
    Flush();
    const absl::StatusOr<Explanation> explanation = context_.scheduler.Explain(bind.change.ref);
    if (!explanation.ok()) return {.words = "not feasible: berth cannot read the pod"};
    Judgement judgement = Judge(*explanation, bind.change.pod.node);
    if (judgement.best) bind.agreed = judgement;
    return judgement;
  }

  void Conclude(Place bind, const Judgement& judgement, const std::vector<Place>& neighbours) {
    // Each of these may have been first, and the node will look worse from now on.
    for (const Place other : neighbours) {
      if (other != bind && !other->agreed && other->change.pod.node == bind->change.pod.node) Try(*other);
    }
    context_.log(LogLevel::kInfo,
                 Cat(FullName(bind->change.ref), " on ", bind->change.pod.node, ": ", judgement.words));
    context_.best_binds += judgement.best ? 1 : 0;
    context_.feasible_binds += judgement.feasible ? 1 : 0;
    ++context_.shadowed_binds;
    Release(bind);
  }

  // Each kind has a watch of its own, so a node or a claim may be heard of after the bind that used it.
  bool ReleaseOtherKinds() {
    bool any = false;
    for (auto place = held_.begin(); place != held_.end() && IsNear(*place);) {
      const Place here = place++;
      if (here->change.ref.kind == "Pod") continue;
      Release(here);
      any = true;
    }
    return any;
  }

  // Releases at least one held change.
  void Advance() {
    const Place front = held_.begin();
    const bool is_bind = IsBind(front->change);
    // What a kubelet says of a running pod changes no decision.
    if (!is_bind && front->change.ref.kind == "Pod" && front->change.bound && !front->change.pod.finished) {
      return Release(front);
    }
    const std::vector<Place> binds = NextBinds();
    for (const Place bind : binds) {
      if (const Judgement judgement = Try(*bind); judgement.best) return Conclude(bind, judgement, binds);
      if (!is_bind) break;
    }
    if (!is_bind) return Release(front);
    for (const Place bind : binds) {
      if (bind->agreed) return Conclude(bind, *bind->agreed, binds);
    }
    const Judgement judgement = front->agreed ? *front->agreed : Try(*front);
    if (judgement.best || !ReleaseOtherKinds()) Conclude(front, judgement, binds);
  }

  Context& context_;
  absl::Status failure_;
  uint64_t arrivals_ = 0;
  // As the mirror has them.
  std::map<Name, Pending> pending_;
  std::list<Held> held_;
  std::multiset<Name> held_pods_;
  Inbox inbox_;
  Mirror mirror_{context_};
  Reflectors reflectors_{
      context_, inbox_, {std::bind_front(&Shadower::Take, this), std::bind_front(&Shadower::Listed, this)}};
};

}  // namespace

absl::Status Shadow(Context& context, const std::stop_token& stop) { return Shadower(context).Run(stop); }

}  // namespace berth::kube
