// The pods that wait for one group's minimum, and how far they are from it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/framework/framework.h"

namespace berth::gang {

using cluster::NodeInfo;
using cluster::NodeSet;
using cluster::Pod;

// Tells the members whose success counts toward a minimum. A PodGroup may serve one Job after another, so a pod does
// not count if it ran before the workloads of all the unfinished members were made.
class Credit {
 public:
  Credit(const cluster::Catalog& catalog, const cluster::Group& group) : catalog_(catalog), group_(group) {}

  bool operator()(const Pod& member) { return member.phase == fb::PodPhase::Succeeded && IsOfThisRun(member); }

 private:
  bool IsOfThisRun(const Pod& member);

  const cluster::Catalog& catalog_;
  const cluster::Group& group_;
  // Found on first use: the UIDs of those workloads, and when the first was made.
  std::set<std::string_view> owners_;
  std::optional<int64_t> began_;
};

// How the members of a group, or of one subgroup and those below it, stand.
struct Census {
  Census(const cluster::Catalog& catalog, const cluster::Group& group, std::string_view subgroup);

  // Not finished, and not on their way out.
  int members = 0;
  int placed = 0;
  int bound = 0;
  int nominated = 0;
  int succeeded = 0;
  int failed = 0;
  // Finished members that count toward the minimum all the same.
  int credited = 0;
};

// A minimum that a placement must reach.
struct Need {
  std::string label;
  int minimum;
  // Placed before this attempt.
  int placed;
  // A subgroup's minimum binds only if one of the pods that name it is placed.
  bool conditional;
};

struct Member {
  const Pod* pod;
  // Indexes of the needs that it counts toward, and of the one that placing it makes binding.
  std::vector<size_t> counts_toward;
  std::optional<size_t> commits_to;
};

class Gang {
 public:
  // The gang of a pod that names a group.
  Gang(framework::Framework& framework, const Pod& pod);

  // "dialect/namespace/name/subgroup".
  static std::string KeyOf(const cluster::Group& group, std::string_view subgroup) {
    return Cat(group.key, "/", subgroup);
  }
  const std::string& key() const { return key_; }
  // Nothing if the group or subgroup does not exist.
  const std::optional<cluster::GroupRules>& rules() const { return rules_; }

  // Why no placement is worth looking for until the group or its members change; or empty.
  std::string Obstacle() const;
  // What the cluster lacks of the group's minResources; or empty.
  std::string MissingResources() const;
  bool minimum_placed() const;
  // With only as many waiting members as the minimums need.
  Gang Minimum() const;

  const std::vector<Need>& needs() const { return needs_; }
  // Those that are in the queue, in order of arrival.
  const std::vector<Member>& waiting() const { return waiting_; }
  // 'pod group "name"'.
  std::string Title() const;

 private:
  void AddNeeds();

  framework::Framework& framework_;
  const cluster::Group& group_;
  std::string subgroup_;
  std::string key_;
  std::optional<cluster::GroupRules> rules_;
  std::vector<Need> needs_;
  std::vector<Member> waiting_;
};

// The nodes to which its group's topology key confines a pod: the domain that its placed members are in, or else
// every node with that label. Nothing if there is no such key.
std::optional<NodeSet> DomainOf(cluster::Cluster& cluster, const Pod& pod);

}  // namespace berth::gang
