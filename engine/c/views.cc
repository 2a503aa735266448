// What a plugin or extender in C may ask of a pod, a node and the cluster.
#include "engine/c/views.h"

#include "engine/c/bridge.h"

namespace berth::c {
namespace {

berth_text TextOf(std::optional<std::string_view> text) {
  if (!text) return {nullptr, 0};
  return {text->empty() ? "" : text->data(), text->size()};
}

template <typename Struct>
berth_code HandOverManifest(const Struct* view, char** json, char** error) {
  Clear(json);
  return Call({{"view", view}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const std::string manifest, FromC(view).json());
    return HandOver(manifest, json);
  });
}

template <typename View, typename Struct>
absl::Status Fill(const std::vector<View>& views, Struct* array, size_t capacity, size_t* count) {
  if (capacity > 0) BERTH_RETURN_IF_ERROR(CheckPresent({{"array", array}}));
  *count = views.size();
  for (size_t i = 0; i < std::min(capacity, views.size()); ++i) array[i] = ToC(views[i]);
  return absl::OkStatus();
}

}  // namespace
}  // namespace berth::c

using namespace berth::c;

berth_text berth_pod_namespace(const berth_pod_view* pod) { return TextOf(FromC(pod).namespace_name()); }
berth_text berth_pod_name(const berth_pod_view* pod) { return TextOf(FromC(pod).name()); }
berth_text berth_pod_uid(const berth_pod_view* pod) { return TextOf(FromC(pod).uid()); }
int32_t berth_pod_priority(const berth_pod_view* pod) { return FromC(pod).priority(); }
berth_text berth_pod_label(const berth_pod_view* pod, const char* key) { return TextOf(FromC(pod).label(key)); }
berth_text berth_pod_annotation(const berth_pod_view* pod, const char* key) {
  return TextOf(FromC(pod).annotation(key));
}
int64_t berth_pod_request(const berth_pod_view* pod, const char* resource) { return FromC(pod).request(resource); }
berth_code berth_pod_json(const berth_pod_view* pod, char** json, char** error) {
  return HandOverManifest(pod, json, error);
}

berth_text berth_node_name(const berth_node_view* node) { return TextOf(FromC(node).name()); }
berth_text berth_node_label(const berth_node_view* node, const char* key) { return TextOf(FromC(node).label(key)); }
berth_text berth_node_annotation(const berth_node_view* node, const char* key) {
  return TextOf(FromC(node).annotation(key));
}
int64_t berth_node_allocatable(const berth_node_view* node, const char* resource) {
  return FromC(node).allocatable(resource);
}
int64_t berth_node_requested(const berth_node_view* node, const char* resource) {
  return FromC(node).requested(resource);
}
berth_code berth_node_json(const berth_node_view* node, char** json, char** error) {
  return HandOverManifest(node, json, error);
}

berth_code berth_node_pods(const berth_node_view* node, berth_pod_view* pods, size_t capacity, size_t* count,
                           char** error) {
  return Call({{"node", node}, {"count", count}}, error,
              [&] { return Fill(FromC(node).pods(), pods, capacity, count); });
}

berth_code berth_cluster_nodes(const berth_cluster_view* cluster, berth_node_view* nodes, size_t capacity,
                               size_t* count, char** error) {
  return Call({{"cluster", cluster}, {"count", count}}, error,
              [&] { return Fill(FromC(cluster).nodes(), nodes, capacity, count); });
}

int32_t berth_cluster_node(const berth_cluster_view* cluster, const char* name, berth_node_view* node) {
  const std::optional<berth::NodeView> found = FromC(cluster).node(name);
  if (found) *node = ToC(*found);
  return found.has_value();
}
