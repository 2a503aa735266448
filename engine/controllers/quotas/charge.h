// What pods and other objects count as in a ResourceQuota, and which quotas count them.
#pragma once

#include <absl/functional/function_ref.h>

#include <compare>
#include <map>
#include <string>
#include <vector>

#include "engine/cluster/cluster.h"

namespace berth::quotas {

using cluster::Pod;
using cluster::Wide;

// What a quota's scopes can tell apart.
struct Traits {
  enum class Kind : uint8_t { kOther, kPod, kClaim };

  auto operator<=>(const Traits&) const = default;

  Kind kind = Kind::kOther;
  bool terminating = false;
  bool best_effort = false;
  bool cross_namespace = false;
  // A pod's PriorityClass, or a claim's VolumeAttributesClass.
  std::string class_name;
};

// Amounts by their names in spec.hard: CPU in millicores, and the rest in whole units. None is zero.
using Charge = std::map<Traits, std::map<std::string, Wide, std::less<>>>;

void Add(const Charge& charge, Wide times, Charge& total);
// Gives `total` the greater of each amount.
void Raise(const Charge& charge, Charge& total);

// Finds an object by its manifest key, or gives null.
using Finder = absl::FunctionRef<const StoredObject*(const std::string&)>;

// An unfinished pod with this spec, without its claims.
Charge ChargeOfSpec(cluster::Cluster& cluster, const fb::PodSpec& spec);
// With the claims that are yet to be made for it, so that it is not admitted without room for those.
Charge ChargeOfPod(cluster::Cluster& cluster, const Pod& pod, Finder find);
Charge ChargeOfObject(const StoredObject& object);
// The manifest keys of the claims that are made for this pod alone.
std::vector<std::string> OwnClaimsOf(const Pod& pod);

bool Covers(const fb::ResourceQuota& quota, const Traits& traits);
// How much of `name` the quota counts in `charge`.
Wide AmountIn(const Charge& charge, const fb::ResourceQuota& quota, std::string_view name);
// An entry of spec.hard, in the units of a Charge.
Wide LimitOf(const fb::Amount& hard);
// As a quantity.
std::string Spell(std::string_view name, Wide amount);

}  // namespace berth::quotas
