#include "tools/kube/mirror/quarantine.h"

#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr const char* kUnreadablePod = "berth/unreadable-pod";

std::string ClosedVersionOf(const std::string& original, const std::string& pod) {
  Json node = Json::Parse(original).value_or(Json());
  node["metadata"]["annotations"][kUnreadablePod] = pod;
  node["spec"]["taints"].Append(Json::Object({{"key", kUnreadablePod}, {"effect", "NoSchedule"}}));
  // For the pods that tolerate every taint.
  node["status"]["allocatable"]["pods"] = "0";
  return node.ToJson();
}

}  // namespace

absl::Status Quarantine::Follow(std::span<const Change> changes) {
  std::set<std::string> touched;
  for (const Change& change : changes) {
    if (nodes_.empty() && change.refusal.empty()) continue;
    if (change.ref.kind == "Node" && nodes_.contains(change.ref.name)) {
      nodes_[change.ref.name].original.clear();
      touched.insert(change.ref.name);
    }
    if (change.ref.kind != "Pod") continue;
    const std::string pod = FullName(change.ref);
    if (const auto before = node_of_.extract(pod)) {
      nodes_[before.mapped()].pods.erase(pod);
      touched.insert(before.mapped());
    }
    if (change.refusal.empty() || !change.bound || change.pod.finished) continue;
    if (!nodes_.contains(change.pod.node)) {
      context_.log(LogLevel::kWarning, Cat("node ", change.pod.node, " takes no new pods while it runs ", pod));
    }
    node_of_[pod] = change.pod.node;
    nodes_[change.pod.node].pods.insert(pod);
    touched.insert(change.pod.node);
  }
  for (const std::string& name : touched) BERTH_RETURN_IF_ERROR(Update(name));
  context_.quarantined_nodes = nodes_.size();
  return absl::OkStatus();
}

absl::Status Quarantine::Update(const std::string& name) {
  Closed& node = nodes_[name];
  std::string wanted;
  if (node.pods.empty()) {
    context_.log(LogLevel::kInfo, Cat("node ", name, " takes new pods again"));
    wanted = std::move(node.original);
    nodes_.erase(name);
  } else {
    if (node.original.empty()) {
      const absl::StatusOr<Object> stored = context_.scheduler.Get({.kind = "Node", .name = name});
      if (!stored.ok()) return absl::IsNotFound(stored.status()) ? absl::OkStatus() : stored.status();
      node.original = stored->json;
    }
    wanted = ClosedVersionOf(node.original, *node.pods.begin());
  }
  if (wanted.empty()) return absl::OkStatus();
  Batch batch;
  BERTH_RETURN_IF_ERROR(batch.Apply(wanted, {.source = "API server", .validation = Validation::kTrusted}));
  return context_.scheduler.Commit(std::move(batch)).status();
}

std::string Quarantine::Excuse() const {
  if (nodes_.empty()) return {};
  const auto& [name, node] = *nodes_.begin();
  return Cat(" Node ", name, " takes no new pods, since berth cannot read its running pod ", *node.pods.begin(),
             nodes_.size() > 1 ? Cat("; nor do ", nodes_.size() - 1, " more.") : ".");
}

}  // namespace berth::kube
