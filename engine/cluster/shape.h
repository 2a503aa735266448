// What pods that look alike have in common, decoded once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "engine/cluster/index/selector.h"
#include "engine/cluster/requests.h"

namespace berth::cluster {

struct Pod;
struct SharedTerm;

struct HostPort {
  // Not equality: a port on 0.0.0.0 collides with that port on every address.
  bool Overlaps(const HostPort& other) const {
    return port == other.port && protocol == other.protocol && (!address || !other.address || address == other.address);
  }

  // Null means 0.0.0.0.
  Symbol address;
  int32_t port;
  fb::Protocol protocol;
};

struct AffinityTerm {
  enum class Kind : uint8_t { kRequired, kRequiredAnti, kPreferred };

  Kind kind;
  // Negative for preferred anti-affinity.
  int32_t weight;
  Symbol topology_key;
  PodSelector pods;
};

struct SpreadConstraint {
  // Counts the pods that `selector` picks, narrowed by the constraint's matchLabelKeys.
  SpreadConstraint(SymbolTable& symbols, const fb::TopologySpreadConstraint& constraint, Selector selector,
                   const Labels& pod_labels);

  Selector selector;
  Symbol topology_key;
  int32_t max_skew;
  int32_t min_domains;
  bool hard;
  bool honor_affinity;
  bool honor_taints;
};

struct Shape : std::enable_shared_from_this<Shape> {
  // `record_bytes` is a verified fb::PodShape.
  Shape(SymbolTable& symbols, const ResourceNames& names, std::string_view record_bytes, uint64_t unique_id);

  const fb::PodShape& record() const { return *flatbuffers::GetRoot<fb::PodShape>(bytes.data()); }
  const fb::PodSpec& spec() const { return OrEmpty(record().spec()); }
  bool has_volumes() const { return Each(spec().volumes()).size() > 0; }
  bool has_device_claims() const { return spec().resource_claims() != nullptr; }
  bool IsOwnedBy(std::string_view kind) const { return View(OrEmpty(record().owner()).kind()) == kind; }

  const std::string bytes;
  // Never reused, so caches may keep it as a key after the shape has gone.
  const uint64_t id;
  const Symbol namespace_name;
  const Labels labels;
  const Requests requests;
  const int32_t priority;
  std::vector<HostPort> host_ports;
  std::vector<AffinityTerm> affinity;
  std::vector<SpreadConstraint> spread;

  // One for each of `affinity`.
  std::vector<SharedTerm*> shared_terms;
  // Every stored pod of this shape, in no useful order.
  std::vector<const Pod*> pods;
};

using ShapePtr = std::shared_ptr<Shape>;

// The first toleration that covers the taint, or null.
const fb::Toleration* TolerationOf(const flatbuffers::Vector<flatbuffers::Offset<fb::Toleration>>* tolerations,
                                   std::string_view key, std::string_view value, fb::TaintEffect effect);
inline const fb::Toleration* TolerationOf(const fb::PodSpec& spec, std::string_view key, std::string_view value,
                                          fb::TaintEffect effect) {
  return TolerationOf(spec.tolerations(), key, value, effect);
}
inline bool Tolerates(const fb::PodSpec& spec, std::string_view key, std::string_view value, fb::TaintEffect effect) {
  return TolerationOf(spec, key, value, effect) != nullptr;
}

}  // namespace berth::cluster
