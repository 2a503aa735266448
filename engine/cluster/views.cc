#include "engine/cluster/views.h"

namespace berth {

struct ViewMaker {
  template <typename View, typename... Parts>
  static View Make(const Parts&... parts) {
    return View(&parts...);
  }
};

namespace cluster {

PodView ViewOf(const Cluster& cluster, const Pod& pod) { return ViewMaker::Make<PodView>(cluster, pod); }
NodeView ViewOf(const Cluster& cluster, const NodeInfo& node) { return ViewMaker::Make<NodeView>(cluster, node); }
ClusterView ViewOf(const Cluster& cluster) { return ViewMaker::Make<ClusterView>(cluster); }

}  // namespace cluster

namespace {

const cluster::Cluster& AsCluster(const void* handle) { return *static_cast<const cluster::Cluster*>(handle); }
const cluster::Pod& AsPod(const void* handle) { return *static_cast<const cluster::Pod*>(handle); }
const cluster::NodeInfo& AsNode(const void* handle) { return *static_cast<const cluster::NodeInfo*>(handle); }

// `owner` is the start of the manifest's key, and `name` the rest.
std::optional<std::string_view> AnnotationAmong(const FlatLabels* annotations, std::string_view key,
                                                const cluster::Cluster& cluster, std::string_view owner,
                                                std::string_view name) {
  for (const fb::Label* annotation : Each(annotations)) {
    if (View(annotation->key()) != key) continue;
    return annotation->elided() ? cluster.manifests().Annotation(Cat(owner, name), key) : View(annotation->value());
  }
  return std::nullopt;
}

}  // namespace

std::string_view PodView::namespace_name() const { return AsPod(pod_).namespace_name(); }
std::string_view PodView::name() const { return AsPod(pod_).name(); }
std::string_view PodView::uid() const { return AsPod(pod_).uid; }
int32_t PodView::priority() const { return AsPod(pod_).priority(); }

std::optional<std::string_view> PodView::label(std::string_view key) const {
  return FindLabel(AsPod(pod_).shape->record().labels(), key);
}

std::optional<std::string_view> PodView::annotation(std::string_view key) const {
  const cluster::Pod& pod = AsPod(pod_);
  return AnnotationAmong(pod.shape->record().annotations(), key, AsCluster(cluster_), "Pod/", pod.key);
}

int64_t PodView::request(std::string_view resource) const {
  return AsPod(pod_).shape->requests.Of(AsCluster(cluster_).symbols().Find(resource));
}

absl::StatusOr<std::string> PodView::json() const {
  return AsCluster(cluster_).manifests().Read(Cat("Pod/", AsPod(pod_).key));
}

std::string_view NodeView::name() const { return AsNode(node_).name.text(); }

std::optional<std::string_view> NodeView::label(std::string_view key) const {
  const cluster::NodeInfo& node = AsNode(node_);
  return node.exists() ? FindLabel(node.object.metadata().labels(), key) : std::nullopt;
}

std::optional<std::string_view> NodeView::annotation(std::string_view key) const {
  const cluster::NodeInfo& node = AsNode(node_);
  if (!node.exists()) return std::nullopt;
  return AnnotationAmong(node.object.metadata().annotations(), key, AsCluster(cluster_), "Node//", name());
}

int64_t NodeView::allocatable(std::string_view resource) const {
  return AsNode(node_).resource(AsCluster(cluster_).symbols().Find(resource)).allocatable;
}

int64_t NodeView::requested(std::string_view resource) const {
  return cluster::Saturate(AsNode(node_).resource(AsCluster(cluster_).symbols().Find(resource)).requested);
}

std::vector<PodView> NodeView::pods() const {
  std::vector<const cluster::Pod*> sorted = AsNode(node_).pods;
  std::ranges::sort(sorted, cluster::ByArrival());
  std::vector<PodView> views;
  views.reserve(sorted.size());
  for (const cluster::Pod* pod : sorted) views.push_back(ViewOf(AsCluster(cluster_), *pod));
  return views;
}

absl::StatusOr<std::string> NodeView::json() const {
  return AsCluster(cluster_).manifests().Read(Cat("Node//", name()));
}

std::vector<NodeView> ClusterView::nodes() const {
  const cluster::Cluster& cluster = AsCluster(cluster_);
  std::vector<NodeView> views;
  for (const cluster::Slot slot : cluster.nodes().all()) views.push_back(ViewOf(cluster, cluster.nodes().at(slot)));
  return views;
}

std::optional<NodeView> ClusterView::node(std::string_view name) const {
  const cluster::NodeInfo* node = AsCluster(cluster_).nodes().Find(name);
  return node == nullptr ? std::nullopt : std::optional(ViewOf(AsCluster(cluster_), *node));
}

}  // namespace berth
