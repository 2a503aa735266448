#include "engine/controllers/nodes/taint_eviction.h"

namespace berth::controllers {
namespace {

// By the pod's key.
constexpr state::TimerKind kTolerationEnds{{"taint-eviction"}, state::Clock::kHold};
// 1 if its time is up already. A change only notes that, and evicts nothing by itself: the next step does, as soon as
// it has placed the pods that are ready, and after kShortestStayMs at the latest.
constexpr state::NoteTable<int64_t> kOverdue{{"taint-overdue"}};
constexpr int64_t kAskAgainMs = 10'000;
// A pod may be placed where it must leave at once. Without a pause, its workload would replace it there without end.
constexpr int64_t kShortestStayMs = 1000;
// Over a thousand years, and it can still be added to a clock.
constexpr int64_t kLongestStaySeconds = int64_t{1} << 35;

// Kubernetes gives such a pod no default toleration, even if its own does not match the taint's value.
bool SpeaksOf(const fb::PodSpec& spec, std::string_view key) {
  const auto& tolerations = Each(spec.tolerations());
  return std::any_of(tolerations.begin(), tolerations.end(), [&](const fb::Toleration* toleration) {
    return (View(toleration->key()).empty() || View(toleration->key()) == key) &&
           (toleration->effect() == fb::TaintEffect::Unset || toleration->effect() == fb::TaintEffect::NoExecute);
  });
}

}  // namespace

TaintEviction::TaintEviction(Wiring& wiring) : state_(wiring.state), actions_(wiring.actions) {
  actions_.pods().AddObserver(*this);
  wiring.OnTimer(kTolerationEnds, std::bind_front(&TaintEviction::Evict, this));
}

void TaintEviction::Forget(std::string_view pod_key) {
  actions_.CancelTimer(kTolerationEnds, pod_key);
  actions_.DeleteNote(kOverdue, pod_key);
}

void TaintEviction::Evict(const std::string& pod_key) {
  Forget(pod_key);
  const Pod* pod = state_.cluster().FindPod(pod_key);
  if (pod != nullptr && ToleranceMs(*pod)) actions_.pods().Evict(*pod, fb::EvictReason::Tainted);
}

bool TaintEviction::has_overdue() const { return state_.notes().HasAny(kOverdue); }

bool TaintEviction::EvictOverdue() {
  if (!has_overdue()) return false;
  Evict(std::string(SplitKey(state_.notes().FirstKeyFrom(kOverdue.KeyOf(""))).second));
  return true;
}

std::optional<int64_t> TaintEviction::ToleranceMs(const Pod& pod) const {
  if (pod.node == nullptr || (!pod.node->exists() && !pod.lost) || pod.terminating()) return std::nullopt;
  const fb::PodSpec& spec = pod.shape->spec();
  std::optional<int64_t> least_ms;
  const auto limit = [&](int64_t ms) { least_ms = std::min(least_ms.value_or(ms), ms); };
  const auto consider = [&](std::string_view key, std::string_view value, fb::TaintEffect effect) {
    if (effect != fb::TaintEffect::NoExecute) return;
    if (const fb::Toleration* toleration = cluster::TolerationOf(spec, key, value, effect)) {
      if (const auto seconds = toleration->toleration_seconds())
        limit(std::clamp<int64_t>(*seconds, 0, kLongestStaySeconds) * 1000);
      return;
    }
    const bool by_default = (key == schema::kNotReadyTaint || key == schema::kUnreachableTaint) && !SpeaksOf(spec, key);
    limit(by_default ? state_.settings().default_toleration_ms : -1);
  };
  // A node that has been deleted or replaced is as silent as any, and its pods' workloads must not wait for ever.
  if (pod.lost) {
    consider(schema::kUnreachableTaint, {}, fb::TaintEffect::NoExecute);
  } else {
    schema::ForEachTaint(pod.node->spec(), consider);
  }
  return least_ms;
}

// As in Kubernetes, a wait that has begun is not changed by further taints that the pod tolerates.
void TaintEviction::Review(const Pod& pod, bool taints_changed) {
  const std::optional<int64_t> stay_ms = ToleranceMs(pod);
  const bool waits = state_.timers().Find(kTolerationEnds, pod.key) != nullptr;
  if (!stay_ms) return waits ? Forget(pod.key) : void();
  // The taint that was to drive it out may have given way to one that it tolerates for a time.
  const bool reprieved = *stay_ms > 0 && state_.notes().Find(kOverdue, pod.key);
  if (waits && !reprieved && !(taints_changed && *stay_ms < 0)) return;
  actions_.SetTimer(kTolerationEnds, pod.key, std::max(*stay_ms, kShortestStayMs));
  const bool overdue = *stay_ms <= 0 && (taints_changed || pod.bound());
  overdue ? actions_.PutNote(kOverdue, pod.key, 1) : actions_.DeleteNote(kOverdue, pod.key);
}

bool TaintEviction::IsIdle() const {
  return !state_.cluster().nodes().has_no_execute_taints() && state_.cluster().lost_pods() == 0 &&
         state_.timers().First(kTolerationEnds.clock) == nullptr;
}

void TaintEviction::ReviewNode(const cluster::NodeInfo& node) {
  if (IsIdle()) return;
  for (const Pod* pod : cluster::PodsOn(node)) Review(*pod, true);
}

void TaintEviction::ReviewPods(const std::vector<state::PodChange>& pods) {
  if (IsIdle()) return;
  for (const state::PodChange& change : pods) {
    if (const Pod* pod = state_.cluster().FindPod(change.key)) Review(*pod, false);
  }
}

void TaintEviction::BeforeRemoval(const Pod& pod) {
  if (state_.timers().Find(kTolerationEnds, pod.key) != nullptr) Forget(pod.key);
}

// Without a timer, it would be asked for again in this very commit.
void TaintEviction::EvictionRefused(const Pod& pod, fb::EvictReason reason) {
  if (reason == fb::EvictReason::Tainted) actions_.SetTimer(kTolerationEnds, pod.key, kAskAgainMs);
}

}  // namespace berth::controllers
