// The views of plugin.h as C structs, which hold their bytes.
#pragma once

#include <array>
#include <bit>
#include <cstring>
#include <span>
#include <vector>

#include "berth/berth.h"
#include "berth/plugin.h"

namespace berth::c {

template <typename Struct, typename View>
Struct Wrap(const View& view) {
  static_assert(std::is_trivially_copyable_v<View> && sizeof(View) <= sizeof(Struct));
  Struct wrapped = {};
  std::memcpy(wrapped.opaque, &view, sizeof view);
  return wrapped;
}

template <typename View, typename Struct>
View Unwrap(const Struct* wrapped) {
  std::array<std::byte, sizeof(View)> bytes;
  std::memcpy(bytes.data(), wrapped->opaque, bytes.size());
  return std::bit_cast<View>(bytes);
}

inline berth_pod_view ToC(const PodView& pod) { return Wrap<berth_pod_view>(pod); }
inline berth_node_view ToC(const NodeView& node) { return Wrap<berth_node_view>(node); }
inline berth_cluster_view ToC(const ClusterView& cluster) { return Wrap<berth_cluster_view>(cluster); }
inline PodView FromC(const berth_pod_view* pod) { return Unwrap<PodView>(pod); }
inline NodeView FromC(const berth_node_view* node) { return Unwrap<NodeView>(node); }
inline ClusterView FromC(const berth_cluster_view* cluster) { return Unwrap<ClusterView>(cluster); }

template <typename View>
auto AllToC(std::span<const View> views) {
  std::vector<decltype(ToC(views[0]))> wrapped;
  wrapped.reserve(views.size());
  for (const View& view : views) wrapped.push_back(ToC(view));
  return wrapped;
}

}  // namespace berth::c
