#include "tests/gang/instance.h"

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "tests/model/reference/manifests.h"
#include "tests/model/reference/random.h"
#include "tests/model/reference/reference.h"

namespace berth::model {
namespace {

constexpr char kRole[] = "volcano.sh/task-spec";

Node RandomNode(Random& random, const std::string& name) {
  Node node{name, {{kHostname, name}, {"disk", random.Name("d", 2)}}};
  if (random.Percent(95)) node.labels[kZone] = random.Name("z", 2);
  node.allocatable = {{"cpu", 1000 * random.Between(3, 9)}, {"memory", random.Between(3, 9)}, {"pods", 110}};
  if (random.Percent(15)) node.taints.push_back({"reserved", "", "NoSchedule"});
  return node;
}

// `rules` is the chance, in percent, of each kind of constraint.
Pod RandomPod(Random& random, int rules) {
  Pod pod{.labels = {{"app", random.Name("a", 3)}}};
  pod.containers = {{.requests = {{"cpu", 1000 * random.Between(1, 5)}, {"memory", random.Between(1, 5)}}}};
  const auto key = [&] { return random.OneOf<std::string>({kHostname, kZone}); };
  const auto peers = [&] { return Selector{{{"app", random.Name("a", 3)}}}; };
  if (random.Percent(rules)) pod.node_selector["disk"] = random.Name("d", 2);
  if (random.Percent(50)) pod.tolerations.push_back({"reserved"});
  if (random.Percent(rules)) pod.containers[0].ports.push_back({80});
  if (random.Percent(rules)) pod.affinity.push_back({false, 0, key(), peers()});
  if (random.Percent(rules)) pod.affinity.push_back({true, 0, key(), peers()});
  if (random.Percent(rules / 2)) pod.spread.push_back({true, key(), 1, peers()});
  return pod;
}

// For each member, the index of its host.
using Seats = std::vector<int>;
constexpr int kUnseated = -1;

class Exhaustion {
 public:
  // With `only`, each member must go to that node, and the others nowhere.
  explicit Exhaustion(const Instance& instance, const Labels* only = nullptr)
      : instance_(instance), only_(only), snapshot_(instance.world), seats_(instance.members.size(), kUnseated) {}

  // Tries every member next, on every node.
  bool Search() {
    if (Suffices(seats_)) return true;
    if (!seen_.insert(seats_).second) return false;
    std::vector<std::pair<size_t, int>> moves;
    Seats at_best = seats_;
    for (size_t member = 0; member < seats_.size(); ++member) {
      for (int host = 0; seats_[member] == kUnseated && host < std::ssize(snapshot_.hosts); ++host) {
        const Verdict verdict = Judge(member, host);
        if (verdict.ok()) moves.emplace_back(member, host);
        if (verdict.ok() || MayPassLater(verdict)) at_best[member] = host;
      }
    }
    if (!Suffices(at_best)) return false;
    for (const auto& [member, host] : moves) {
      Seat(member, host);
      if (Search()) return true;
      seats_[member] = kUnseated;
      snapshot_.hosts[host].pods.pop_back();
    }
    return false;
  }

  bool FirstFit() {
    for (size_t member = 0; member < seats_.size(); ++member) {
      for (int host = 0; seats_[member] == kUnseated && host < std::ssize(snapshot_.hosts); ++host) {
        if (Judge(member, host).ok()) Seat(member, host);
      }
    }
    return Suffices(seats_);
  }

 private:
  // Only these two rejections can be ended by placing another pod.
  static bool MayPassLater(const Verdict& verdict) {
    return verdict.reasons[0].ends_with("pod affinity rules") || verdict.reasons[0].ends_with("spread constraints");
  }

  Verdict Judge(size_t member, int host) {
    const Pod& pod = instance_.members[member];
    const Node& node = *snapshot_.hosts[host].node;
    if (only_ != nullptr && (!only_->contains(pod.name) || only_->at(pod.name) != node.name)) return {{"elsewhere"}};
    if (const std::string& key = instance_.topology_key; !key.empty()) {
      const auto apart = [&](int other) {
        return other != kUnseated && snapshot_.hosts[other].node->labels.at(key) != node.labels.at(key);
      };
      if (!node.labels.contains(key) || std::ranges::any_of(seats_, apart)) return {{"outside the domain"}};
    }
    return Check(snapshot_, pod, snapshot_.hosts[host]);
  }

  void Seat(size_t member, int host) {
    seats_[member] = host;
    snapshot_.hosts[host].pods.push_back(&instance_.members[member]);
  }

  bool Suffices(const Seats& seats) const {
    int64_t seated = 0;
    Amounts missing = instance_.role_minimums;
    for (size_t member = 0; member < seats.size(); ++member) {
      if (seats[member] == kUnseated) continue;
      ++seated;
      if (!missing.empty()) --missing[instance_.members[member].annotations.at(kRole)];
    }
    return seated >= instance_.minimum && (only_ == nullptr || seated == std::ssize(*only_)) &&
           std::ranges::all_of(missing, [](const auto& role) { return role.second <= 0; });
  }

  const Instance& instance_;
  const Labels* only_;
  Snapshot snapshot_;
  Seats seats_;
  std::set<Seats> seen_;
};

}  // namespace

Instance::Instance(int seed) {
  Random random(seed);
  const int rules = random.OneOf({0, 10, 20, 35});
  const int size = random.Between(3, 8);
  for (int i = std::clamp(size - random.Between(0, 3), 2, 6); i > 0; --i) {
    const std::string name = "n" + std::to_string(i);
    world.nodes[name] = RandomNode(random, name);
    if (!random.Percent(20)) continue;
    Pod resident = RandomPod(random, rules);
    resident.name = "on-" + name;
    resident.node = resident.node_name = name;
    world.pods[resident.key()] = resident;
  }

  // No one dialect has both roles and a topology.
  const bool volcano = random.Percent(50);
  if (!volcano && random.Percent(50)) topology_key = kZone;
  minimum = std::max(size - random.OneOf({0, 0, 0, 1, 2}), 2);
  for (int i = 0; i < size; ++i) {
    Pod pod = i > 0 && random.Percent(25) ? members.back() : RandomPod(random, rules);
    pod.name = "member" + std::to_string(i);
    pod.group = volcano ? "" : "gang";
    if (volcano) pod.annotations.insert({{"scheduling.k8s.io/group-name", "gang"}, {kRole, random.Name("role", 3)}});
    if (volcano && i < minimum && random.Percent(50)) ++role_minimums[pod.annotations.at(kRole)];
    members.push_back(pod);
  }
}

std::string Instance::Manifests() const {
  Names lines;
  for (const auto& [name, node] : world.nodes) lines.push_back(Manifest(node));
  for (const auto& [key, pod] : world.pods) lines.push_back(Manifest(pod));
  for (const Pod& pod : members) lines.push_back(Manifest(pod));

  const bool volcano = members.front().group.empty();
  Names roles;
  for (const auto& [role, count] : role_minimums) roles.push_back(absl::StrFormat(R"("%s":%d)", role, count));
  const std::string topology = topology_key.empty() ? "" : absl::StrFormat(R"({"key":"%s"})", topology_key);
  const std::string spec =
      volcano
          ? absl::StrFormat(R"("minMember":%d,"minTaskMember":{%s})", minimum, absl::StrJoin(roles, ","))
          : absl::StrFormat(R"("schedulingPolicy":{"gang":{"minCount":%d}},"schedulingConstraints":{"topology":[%s]})",
                            minimum, topology);
  lines.push_back(absl::StrFormat(R"({"apiVersion":"%s","kind":"PodGroup","metadata":{"name":"gang"},"spec":{%s}})",
                                  volcano ? "scheduling.volcano.sh/v1beta1" : "scheduling.k8s.io/v1beta1", spec));
  return absl::StrJoin(lines, "\n");
}

bool Instance::HasPlacement() const { return Exhaustion(*this).Search(); }

bool Instance::YieldsToFirstFit() const { return Exhaustion(*this).FirstFit(); }

bool Instance::Allows(const Labels& placement) const { return Exhaustion(*this, &placement).Search(); }

}  // namespace berth::model
