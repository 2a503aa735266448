#include "engine/controllers/nodes/node_controller.h"

#include "engine/cluster/node_selection.h"

namespace berth::controllers {
namespace {

using cluster::NodeInfo;

// Both are by the node's name. It has sent a heartbeat to the host that the value names; and none for too long.
constexpr state::NoteTable<std::string> kWatched{{"node-watched"}};
constexpr state::NoteTable<state::Flag> kSilent{{"node-silent"}};

std::string KeyOfNode(std::string_view name) { return Cat("Node//", name); }

// Kubernetes' test for a zone whose trouble is more likely the network's, or the host's, than its nodes'. A zone that
// is wholly down beside others that are not has really failed.
bool IsPartlyDisrupted(size_t down, size_t nodes) { return down > 2 && down < nodes && down * 100 >= nodes * 55; }

}  // namespace

std::vector<std::string> NodeController::NodesIn(const Changes& changes) const {
  std::vector<std::string> names;
  if (changes.everything) {
    for (const NodeInfo* node : state_.cluster().nodes().SortedByName()) names.emplace_back(node->name.text());
  } else {
    changes.ForEachOf("Node", [&](std::string_view path) { names.emplace_back(SplitKey(path).second); });
  }
  return names;
}

// A rollout that begins in the same change must not count on the pods of a node that this change takes down.
void NodeController::Prepare(const Changes& changes) {
  const std::vector<std::string> names = NodesIn(changes);
  for (const std::string& name : names) {
    const NodeInfo* node = state_.cluster().nodes().Find(name);
    if (node == nullptr || !IsWatched(name)) StopWatching(name);
    if (node == nullptr) continue;
    UpdateTroubles(*node);
    // Its fence may have been lifted without a heartbeat.
    ExpectHeartbeat(name);
  }
  if (!names.empty()) DecideWhoEvicts();
}

void NodeController::Reconcile(const Changes& changes) {
  if (state_.header().paused) return;
  for (const std::string& name : NodesIn(changes)) {
    const NodeInfo* node = state_.cluster().nodes().FindOrPlaceholder(name);
    if (node != nullptr && node->exists() && (node->down || !node->spec().ready())) HeedOutOfService(*node);
    if (node != nullptr) eviction_.ReviewNode(*node);
  }
  eviction_.ReviewPods(changes.pods);
}

void NodeController::UpdateTroubles(const NodeInfo& node) {
  const std::string_view name = node.name.text();
  uint8_t troubles = node.spec().reported_troubles() | (node.spec().troubles() & schema::kFenced);
  // Heartbeats are later news than any manifest.
  if (IsWatched(name)) troubles &= ~schema::kUnreachable;
  if (state_.notes().Find(kSilent, name)) troubles = (troubles & ~schema::kNotReady) | schema::kUnreachable;
  if (troubles == node.spec().troubles()) return;
  const bool was_down = node.down;
  actions_.Update(node.object, [&](fb::BodyUnion& body) {
    body.AsNode()->troubles = troubles;
    body.AsNode()->evicting &= (troubles & schema::kDown) != 0;
  });
  if (node.down == was_down) return;
  if (!node.down) return actions_.AddHistory(node.object, "up");
  actions_.AddHistory(node.object, "down", (troubles & schema::kUnreachable) != 0 ? "unreachable" : "not ready");
}

void NodeController::DecideWhoEvicts() {
  cluster::Cluster& cluster = state_.cluster();
  const cluster::NodeSet down = cluster.nodes().down();
  if (down.empty()) return;
  const bool all_down = down.size() == cluster.nodes().size();
  const cluster::Symbol zone_key = cluster.symbols().Intern(cluster::kZoneLabel);
  std::map<std::string, bool> evicts_in;
  for (const cluster::Slot slot : down) {
    const NodeInfo& node = cluster.nodes().at(slot);
    const cluster::Symbol* zone = node.labels.Find(zone_key);
    const auto [evicts, added] = evicts_in.try_emplace(zone != nullptr ? Cat("=", zone->text()) : "");
    if (added) {
      const cluster::NodeSet peers = zone != nullptr
                                         ? NodesLabelled(cluster, cluster::kZoneLabel, zone->text())
                                         : cluster.nodes().all() - cluster.nodes().topology(zone_key).labelled();
      evicts->second = !all_down && !IsPartlyDisrupted((peers & down).size(), peers.size());
    }
    if (const bool evicting = evicts->second; evicting != node.spec().evicting())
      actions_.Update(node.object, [&](fb::BodyUnion& body) { body.AsNode()->evicting = evicting; });
  }
}

schema::Json NodeController::StatusOf(const StoredObject& object) const {
  if (object->body_type() != fb::Body::Node || !IsWatched(object.name())) return {};
  const auto& node = object.body<fb::Node>();
  schema::Json ready = Condition("Ready", true, "");
  if ((node.troubles() & schema::kUnreachable) != 0) {
    ready = Condition("Ready", false, "NodeStatusUnknown", "The node has stopped sending heartbeats.");
    ready["status"] = "Unknown";
  } else if ((node.reported_troubles() & schema::kUnreachable) == 0) {
    return {};
  }
  schema::Json status;
  status["conditions"].Append(std::move(ready));
  return status;
}

bool NodeController::IsWatched(std::string_view name) const {
  return state_.settings().heartbeat_grace_ms > 0 &&
         (unsaved_.contains(name) || state_.notes().Find(kWatched, name) == state_.settings().host);
}

void NodeController::StopWatching(std::string_view name) {
  heartbeats_.Remove(name);
  if (const auto found = unsaved_.find(name); found != unsaved_.end()) unsaved_.erase(found);
  if (!state_.notes().Find(kWatched, name)) return;
  actions_.DeleteNote(kWatched, name);
  actions_.DeleteNote(kSilent, name);
}

void NodeController::BeginWatching() {
  watching_ = !visiting_;
  state_.notes().ForEach(kWatched, "", [&](std::string_view name, const std::string&) { ExpectHeartbeat(name); });
}

void NodeController::ExpectHeartbeat(std::string_view name) {
  const NodeInfo* node = state_.cluster().nodes().Find(name);
  const bool expected = watching_ && node != nullptr && (node->spec().troubles() & schema::kFenced) == 0;
  if (expected && !heartbeats_.contains(name) && IsWatched(name) && !state_.notes().Find(kSilent, name))
    heartbeats_.Add(name, state_.Now(state::Clock::kHold));
}

absl::StatusOr<bool> NodeController::Heartbeat(std::string_view name) {
  const int64_t now_ms = state_.Now(state::Clock::kHold);
  if (heartbeats_.Renew(name, now_ms)) return false;
  const NodeInfo* node = state_.cluster().nodes().Find(name);
  if (node == nullptr) return absl::NotFoundError(Cat("Node ", name, " not found"));
  if (visiting_) return absl::FailedPreconditionError("only the store's own host takes heartbeats");
  if (state_.settings().heartbeat_grace_ms == 0) return false;
  heartbeats_.Add(name, now_ms);
  if (!IsWatched(name)) unsaved_.emplace(name);
  actions_.DeleteNote(kSilent, name);
  if ((node->spec().troubles() & schema::kFenced) != 0) {
    actions_.Update(node->object, [](fb::BodyUnion& body) { body.AsNode()->troubles &= ~schema::kFenced; });
    actions_.AddHistory(node->object, "unfenced");
  }
  UpdateTroubles(*node);
  return true;
}

void NodeController::SaveWatchList() {
  for (const std::string& name : std::exchange(unsaved_, {})) actions_.PutNote(kWatched, name, state_.settings().host);
}

std::optional<int64_t> NodeController::FirstSilence() const {
  const std::optional<int64_t> oldest_ms = heartbeats_.oldest_ms();
  return oldest_ms ? std::optional(*oldest_ms + state_.settings().heartbeat_grace_ms) : std::nullopt;
}

bool NodeController::NoteSilence() {
  bool any = false;
  for (; FirstSilence().value_or(INT64_MAX) <= state_.Now(state::Clock::kHold); any = true) {
    const std::string name = heartbeats_.oldest();
    heartbeats_.Remove(name);
    actions_.PutNote(kSilent, name, {});
    actions_.Revisit(KeyOfNode(name));
  }
  return any;
}

}  // namespace berth::controllers
