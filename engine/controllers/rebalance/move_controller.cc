// A move never makes a pod itself. The pod's workload does, and the move nominates that replacement to the destination.
//
// To start first, the workload is told to stop counting the pod, which is evicted once its replacement is available.
// To stop first, the pod is evicted at once, and its replacement is kept waiting until it has gone. A StatefulSet's
// cannot exist until then, so a placeholder that is never scheduled holds the nomination for it.
#include "engine/controllers/rebalance/move_controller.h"

#include "engine/controllers/rebalance/movable.h"
#include "engine/controllers/rebalance/planner.h"
#include "engine/controllers/workloads/keeper.h"

namespace berth::controllers {
namespace {

using schema::Json;
using state::kMoves;

constexpr state::TimerKind kMoveDeadline{kMoves, state::Clock::kHold};
constexpr int64_t kMoveTimeoutMs = 600'000;
constexpr int kMostMoves = 1000;

ObjectRef PodRefOf(std::string_view key) {
  const auto [namespace_name, name] = SplitKey(key);
  return {"Pod", std::string(namespace_name), std::string(name)};
}

// It asks for the pod's room and ports, and has nothing by which another pod would count it as one of the workload's.
Json PlaceholderFor(const Pod& pod, std::string_view name) {
  Json container = Json::Object({{"name", "placeholder"}, {"image", "none"}});
  const cluster::Requests& requests = pod.shape->requests;
  for (const auto& [resource, amount] : std::span(requests.taken).first(requests.real_count).subspan(1))
    container["resources"]["limits"][resource.text()] = Cat(amount, resource.text() == "cpu" ? "m" : "");
  for (const cluster::HostPort& port : pod.shape->host_ports) {
    Json& entry = container["ports"].Append(Json::Object(
        {{"containerPort", port.port}, {"hostPort", port.port}, {"protocol", fb::EnumNameProtocol(port.protocol)}}));
    if (port.address) entry["hostIP"] = port.address.text();
  }
  Json manifest = Json::Object({{"apiVersion", "v1"}, {"kind", "Pod"}});
  manifest["metadata"] = Json::Object({{"name", name}, {"namespace", pod.namespace_name()}});
  // No profile has this name, and the gate is for a store without a configuration, which takes every pod.
  manifest["spec"] = Json::Object({{"priority", pod.priority()}, {"schedulerName", "berth-move"}});
  manifest["spec"]["schedulingGates"].Append(Json::Object({{"name", "berth/holds-room-for-a-move"}}));
  manifest["spec"]["containers"].Append(std::move(container));
  return manifest;
}

}  // namespace

struct MoveController::OpenMove {
  std::string PlaceholderKey() const { return Cat(SplitKey(pod_key).first, "/berth-move-", arrival); }

  std::string pod_key;
  // Tells the pod from a later one of its name.
  int64_t arrival = 0;
  std::string workload;
  Move shown;
  // The keys of pods; empty until there is one.
  std::string replacement;
  std::string beneficiary;
  bool evicted = false;
};

MoveController::MoveController(Wiring& wiring) : Controller(wiring) {
  wiring.OnTimer(kMoveDeadline, [this](const std::string& pod_key) {
    for (const OpenMove& move : OpenMoves()) {
      if (move.pod_key == pod_key) End(move, "it took too long");
    }
  });
}

std::vector<MoveController::OpenMove> MoveController::OpenMoves() const {
  std::vector<OpenMove> moves;
  state_.notes().ForEach(kMoves, "", [&](std::string_view pod_key, const std::string& text) {
    const Json json = Json::Parse(text).value_or(Json());
    moves.push_back({std::string(pod_key),
                     json.At("arrival").AsInt(),
                     json.At("workload").text(),
                     {PodRefOf(pod_key), json.At("from").text(), json.At("to").text(), json.At("purpose").text(),
                      json.At("startsFirst").AsBool()},
                     json.At("replacement").text(),
                     json.At("beneficiary").text(),
                     json.At("evicted").AsBool()});
  });
  return moves;
}

void MoveController::Store(const OpenMove& move) {
  const Json json = Json::Object({{"arrival", move.arrival},
                                  {"workload", move.workload},
                                  {"from", move.shown.from},
                                  {"to", move.shown.to},
                                  {"purpose", move.shown.purpose},
                                  {"startsFirst", move.shown.starts_first},
                                  {"replacement", move.replacement},
                                  {"beneficiary", move.beneficiary},
                                  {"evicted", move.evicted}});
  actions_.PutNote(kMoves, move.pod_key, json.ToJson());
}

absl::StatusOr<RebalanceResult> MoveController::Rebalance(const RebalanceOptions& options) {
  if (options.max_moves < 1 || options.max_moves > kMostMoves)
    return absl::InvalidArgumentError(Cat("the number of moves must be from 1 to ", kMostMoves));
  if (state_.header().paused) return absl::FailedPreconditionError("the store is paused after a restore");
  RebalanceResult result{.under_way = state_.notes().HasAny(kMoves)};
  if (!result.under_way) {
    for (const rebalance::PlannedMove& planned : rebalance::Plan(state_, options.max_moves)) Open(planned);
  }
  for (const OpenMove& move : OpenMoves()) result.moves.push_back(move.shown);
  return result;
}

void MoveController::Open(const rebalance::PlannedMove& planned) {
  const Pod& pod = *planned.pod;
  const OpenMove move{
      .pod_key = pod.key,
      .arrival = static_cast<int64_t>(pod.arrival),
      .workload = rebalance::WorkloadKeyOf(state_.catalog(), *pod.shape),
      .shown = {state::RefOf(pod), std::string(planned.from->name.text()), std::string(planned.to->name.text()),
                std::string(planned.purpose), planned.starts_first},
      .beneficiary = planned.beneficiary != nullptr ? planned.beneficiary->key : "",
      .evicted = !planned.starts_first};
  Store(move);
  actions_.SetTimer(kMoveDeadline, pod.key, kMoveTimeoutMs);
  actions_.AddHistory(pod, "moving", move.shown.from, Cat("to ", move.shown.to, ": ", move.shown.purpose));
  if (planned.beneficiary != nullptr) HoldRoom(*planned.beneficiary, *planned.from, move);
  if (planned.starts_first) {
    actions_.PutNote(workloads::kSuperseded, pod.key, {});
    return actions_.RevisitPod(pod);
  }
  actions_.pods().Evict(pod, fb::EvictReason::Moved);
  const ObjectRef placeholder = PodRefOf(move.PlaceholderKey());
  if (!move.workload.starts_with("StatefulSet/") || state_.cluster().FindPod(move.PlaceholderKey()) != nullptr) return;
  absl::StatusOr<schema::Manifest> manifest = ReadStored(placeholder, PlaceholderFor(pod, placeholder.name).ToJson());
  if (!manifest.ok()) return;
  actions_.Apply(*std::move(manifest));
  actions_.pods().Nominate({state_.cluster().FindPod(move.PlaceholderKey()), planned.to}, fb::NominationCause::Move);
}

// An attempt before the move's pod has gone would fail, and lose the nomination.
void MoveController::HoldRoom(const Pod& pod, const cluster::NodeInfo& node, const OpenMove& move) {
  actions_.pods().Nominate({&pod, &node}, fb::NominationCause::Move);
  actions_.pods().Postpone(pod, state_.Now(state::Clock::kRetry) + kMoveTimeoutMs,
                           Cat("waiting for ", move.pod_key, " to stop"));
}

void MoveController::Release(std::string_view pod_key) {
  const Pod* pod = state_.cluster().FindPod(pod_key);
  const int64_t now_ms = state_.Now(state::Clock::kRetry);
  if (pod != nullptr && pod->queue == fb::QueueName::Backoff) actions_.pods().Postpone(*pod, now_ms, {});
}

void MoveController::Reconcile(const Changes& changes) {
  if (state_.header().paused || !state_.notes().HasAny(kMoves)) return;
  std::vector<OpenMove> moves = OpenMoves();
  std::set<std::string> taken;
  for (const OpenMove& move : moves) taken.insert(move.replacement);
  for (OpenMove& move : moves) {
    if (move.replacement.empty()) AdoptReplacement(move, changes, taken);
    Review(move);
  }
}

void MoveController::AdoptReplacement(OpenMove& move, const Changes& changes, std::set<std::string>& taken) {
  const cluster::NodeInfo* to = state_.cluster().nodes().Find(move.shown.to);
  const bool same_name = move.workload.starts_with("StatefulSet/");
  for (const state::PodChange& change : changes.pods) {
    if (!change.added || to == nullptr || (same_name && change.key != move.pod_key)) continue;
    const Pod* pod = state_.cluster().FindPod(change.key);
    if (pod == nullptr || !pod->queue || rebalance::WorkloadKeyOf(state_.catalog(), *pod->shape) != move.workload ||
        !taken.insert(pod->key).second) {
      continue;
    }
    move.replacement = pod->key;
    Store(move);
    if (!move.shown.starts_first) return HoldRoom(*pod, *to, move);
    return actions_.pods().Nominate({pod, to}, fb::NominationCause::Move);
  }
}

void MoveController::Review(OpenMove& move) {
  const cluster::Cluster& cluster = state_.cluster();
  const Pod* pod = cluster.FindPod(move.pod_key);
  const bool gone = pod == nullptr || std::cmp_not_equal(pod->arrival, move.arrival) || pod->finished();
  if (gone && (!move.replacement.empty() || move.shown.starts_first)) return End(move, {});
  if (state_.catalog().Find(move.workload) == nullptr) return End(move, "its workload was deleted");
  if (cluster.nodes().Find(move.shown.to) == nullptr) return End(move, "its destination was deleted");
  if (gone) return;
  if (move.evicted && !pod->terminating()) return End(move, "its eviction was refused or withdrawn");
  if (move.evicted || move.replacement.empty()) return;
  if (pod->terminating()) return End(move, "it was asked to go for another reason");

  const Pod* replacement = cluster.FindPod(move.replacement);
  const cluster::NodeInfo* place = replacement == nullptr         ? nullptr
                                   : replacement->node != nullptr ? replacement->node
                                                                  : replacement->nominated;
  if (place == nullptr || place->name.text() != move.shown.to || replacement->terminating())
    return End(move, Cat("its replacement did not start on ", move.shown.to));
  if (!rebalance::IsAvailable(state_, *replacement) || !rebalance::BudgetsForMoves(state_).Objection(*pod).empty())
    return;
  move.evicted = true;
  Store(move);
  actions_.pods().Evict(*pod, fb::EvictReason::Moved);
}

// A pod that stays is counted by its workload again, which then gives up the spare one.
void MoveController::End(const OpenMove& move, std::string_view failure) {
  actions_.CancelTimer(kMoveDeadline, move.pod_key);
  actions_.DeleteNote(kMoves, move.pod_key);
  actions_.DeleteNote(workloads::kSuperseded, move.pod_key);
  if (const Pod* placeholder = state_.cluster().FindPod(move.PlaceholderKey());
      placeholder != nullptr && placeholder->pending())
    actions_.pods().Remove(*placeholder, "its move has ended");
  if (!move.shown.starts_first) Release(move.replacement);
  if (!move.beneficiary.empty() && std::ranges::count(OpenMoves(), move.beneficiary, &OpenMove::beneficiary) == 0)
    Release(move.beneficiary);
  const Pod* pod = state_.cluster().FindPod(move.pod_key);
  if (failure.empty() || pod == nullptr) return;
  actions_.AddHistory(*pod, "not moved", move.shown.from, failure);
  // The order of scaling down does not look at minReadySeconds, and could keep this one and give up the pod that
  // serves.
  const Pod* spare =
      move.shown.starts_first && !pod->terminating() ? state_.cluster().FindPod(move.replacement) : nullptr;
  if (spare != nullptr && !spare->finished() && !rebalance::IsAvailable(state_, *spare))
    actions_.Delete(state::RefOf(*spare));
  actions_.RevisitPod(*pod);
}

}  // namespace berth::controllers
