// What host plugins see of the cluster.
#include "berth/plugin.h"
#include "engine/cluster/cluster.h"

namespace berth {

std::string_view PodView::namespace_name() const { return pod_->namespace_name(); }
std::string_view PodView::name() const { return pod_->name(); }
std::string_view PodView::uid() const { return pod_->uid; }
int32_t PodView::priority() const { return pod_->priority(); }

std::optional<std::string_view> PodView::label(std::string_view key) const {
  return FindLabel(pod_->shape->record().labels(), key);
}

std::optional<std::string_view> PodView::annotation(std::string_view key) const {
  return FindLabel(pod_->shape->record().annotations(), key);
}

int64_t PodView::request(std::string_view resource) const {
  return pod_->shape->requests.Of(cluster_->symbols().Find(resource));
}

absl::StatusOr<std::string> PodView::json() const { return cluster_->read_manifest(Cat("Pod/", pod_->key)); }

std::string_view NodeView::name() const { return node_->name.text(); }

std::optional<std::string_view> NodeView::label(std::string_view key) const {
  return node_->exists() ? FindLabel(node_->object.metadata().labels(), key) : std::nullopt;
}

std::optional<std::string_view> NodeView::annotation(std::string_view key) const {
  return node_->exists() ? FindLabel(node_->object.metadata().annotations(), key) : std::nullopt;
}

int64_t NodeView::allocatable(std::string_view resource) const {
  return node_->resource(cluster_->symbols().Find(resource)).allocatable;
}

int64_t NodeView::requested(std::string_view resource) const {
  return cluster::Saturate(node_->resource(cluster_->symbols().Find(resource)).requested);
}

std::vector<PodView> NodeView::pods() const {
  std::vector<cluster::Pod*> sorted = node_->pods;
  std::ranges::sort(sorted, cluster::ByArrival());
  std::vector<PodView> views;
  views.reserve(sorted.size());
  for (const cluster::Pod* pod : sorted) views.emplace_back(*cluster_, *pod);
  return views;
}

absl::StatusOr<std::string> NodeView::json() const { return cluster_->read_manifest(Cat("Node//", name())); }

std::vector<NodeView> ClusterView::nodes() const {
  std::vector<NodeView> views;
  for (const cluster::Slot slot : cluster_->nodes().all()) views.emplace_back(*cluster_, cluster_->nodes().at(slot));
  return views;
}

std::optional<NodeView> ClusterView::node(std::string_view name) const {
  const cluster::NodeInfo* node = cluster_->nodes().Find(name);
  return node == nullptr ? std::nullopt : std::optional(NodeView(*cluster_, *node));
}

}  // namespace berth
