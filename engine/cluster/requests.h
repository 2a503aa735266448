// How much of each resource a pod asks for.
#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <vector>

#include "engine/cluster/index/symbol.h"
#include "schema/flat.h"

namespace berth::cluster {

// Sums are this wide so that they never wrap, and so that taking a pod off a node undoes putting it on.
__extension__ using Wide = __int128;

inline int64_t Saturate(Wide amount) { return amount > INT64_MAX ? INT64_MAX : static_cast<int64_t>(amount); }

struct ResourceNames {
  explicit ResourceNames(SymbolTable& symbols);

  Symbol cpu, memory, ephemeral_storage, pods;
  // Pseudo-resources for scoring, in which a container without a request counts as a default amount. No real one has
  // these names.
  Symbol scored_cpu, scored_memory;
};

struct Request {
  Symbol resource;
  int64_t amount;
};

using RequestList = absl::InlinedVector<Request, 4>;

struct Requests {
  // What a container that is being resized counts as.
  enum class Counting { kGreater, kGranted };

  // As kube-scheduler counts: the greater, unless the resize will not happen.
  Requests(SymbolTable& symbols, const ResourceNames& names, const fb::PodSpec& spec)
      : Requests(symbols, names, spec,
                 spec.resize() >= fb::Resize::Infeasible ? Counting::kGranted : Counting::kGreater) {}
  Requests(SymbolTable& symbols, const ResourceNames& names, const fb::PodSpec& spec, Counting counting);

  int64_t Of(const Symbol& resource) const;

  // What the pod takes from its node, none of it zero: `real_count` real resources, "pods" first, and then the two
  // scored ones.
  std::vector<Request> taken;
  size_t real_count = 0;
  // What NodeResourcesFit scores the incoming pod by. kube-scheduler 1.34 leaves pod-level requests out of these.
  int64_t incoming_cpu = 0;
  int64_t incoming_memory = 0;
};

}  // namespace berth::cluster
