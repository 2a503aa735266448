// Random trees, demands and pod sizes. The model here knows only the manifests and the effects.
#include <absl/strings/numbers.h>

#include <cstdlib>
#include <map>
#include <set>

#include "tests/crash/simulation/basics.h"
#include "tests/shares/teams.h"

namespace berth::test {
namespace {

using namespace std::chrono_literals;

constexpr int kLargestPod = 4;
constexpr int kNoLimit = 1000;
// Far more than any run needs to come to rest.
constexpr int kMostEvictions = 300;

class RandomSite {
 public:
  explicit RandomSite(uint64_t seed) : random_(seed), dialect_(static_cast<Dialect>(seed % 4)), plain_(seed % 3 != 0) {
    std::string manifests;
    int cpus = 0;
    for (int i = random_.Between(1, 4); i > 0; --i) {
      cpus += nodes_[Cat("n", i)] = random_.Between(kLargestPod, 9);
      manifests += Box(Cat("n", i), Cat("cpu: ", nodes_[Cat("n", i)], ", memory: 16Gi"), Cat("zone: z", i % 2));
    }
    // The nominal amounts of the top queues add up to this, and those of a queue's children to its own.
    const int nominal = dialect_ == Dialect::kVolcano && random_.Percent(25) ? 0 : cpus - random_.Below(3);
    AddChildren("", nominal, dialect_ == Dialect::kElastic ? 1 : random_.Between(1, 3), manifests);
    pool_ = dialect_ == Dialect::kKueue || dialect_ == Dialect::kElastic ? nominal : kNoLimit;
    Apply(manifests);
  }

  const std::string& story() const { return story_; }
  int evictions() const { return evictions_; }

  void Run() {
    for (int round = random_.Between(3, 7); round > 0; --round) {
      AddWork(round);
      if (random_.Percent(70) || round == 1) ComeToRest();
    }
    const int evictions = evictions_;
    site_.Wait(1h);
    ComeToRest();
    Require(evictions == evictions_, "an eviction came after an hour of rest");
  }

 private:
  struct Queue {
    std::string parent;
    int nominal;
    int limit;
  };
  struct Placed {
    std::string queue;
    int cpus;
    std::string node;
  };

  void Apply(const std::string& manifests) {
    story_ += manifests;
    site_.Apply(manifests);
  }

  void AddChildren(const std::string& parent, int nominal, int depth, std::string& manifests) {
    for (int left = random_.Between(2, 3); left > 0; --left) {
      const std::string name = Cat(parent.empty() ? "q" : parent, left);
      const int own = left == 1 ? nominal : random_.Between(0, nominal);
      nominal -= own;
      const Queue& queue = queues_[name] = {parent, own, random_.Percent(35) ? own + random_.Between(1, 5) : kNoLimit};
      const bool leaf = depth == 1 || random_.Percent(50);
      manifests += ManifestOf(name, queue, leaf);
      leaf ? leaves_.push_back(name) : AddChildren(name, own, depth - 1, manifests);
    }
  }

  std::string ManifestOf(const std::string& name, const Queue& queue, bool leaf) {
    const int weight = random_.Between(1, 4);
    // No eviction can take a queue below this much.
    const int reserved = leaf && random_.Percent(25) ? std::max(queue.nominal - kLargestPod, 0) : 0;
    const std::string cohort = queue.parent.empty() ? "all" : queue.parent;
    const std::string borrowing = Cat("borrowingLimit: ", queue.limit - queue.nominal);
    switch (dialect_) {
      case Dialect::kVolcano:
        return Volcano(name,
                       Cat("parent: '", queue.parent, "', weight: ", weight, ", deserved: {cpu: ", queue.nominal,
                           "}, capability: {cpu: ", queue.limit, "}, guarantee: {resource: {cpu: ", reserved, "}}"));
      case Dialect::kKai:
        return Kai(name,
                   Cat("cpu: {quota: ", queue.nominal * 1000, ", limit: ", queue.limit * 1000,
                       ", overQuotaWeight: ", weight, "}"),
                   Cat("parentQueue: '", queue.parent, "'"));
      case Dialect::kKueue:
        if (!leaf) {
          return Custom("kueue.x-k8s.io/v1beta2", "Cohort", name,
                        Cat("parentName: ", cohort, ", ", CpuGroups("nominalQuota: 0, " + borrowing)));
        }
        return Kueue(
            name, Cat("nominalQuota: ", queue.nominal, ", ", borrowing, ", lendingLimit: ", queue.nominal - reserved),
            Cat("cohortName: ", cohort, ", fairSharing: {weight: ", weight,
                "}, preemption: {reclaimWithinCohort: Any, withinClusterQueue: LowerPriority}"));
      case Dialect::kElastic:
        break;
    }
    return Elastic(name, Cat("min: {cpu: ", queue.nominal, "}, max: {cpu: ", queue.limit, "}"));
  }

  // A site that is not plain has a second resource, priorities, selectors and gangs as well.
  void AddWork(int serial) {
    const int cpus = random_.Between(1, kLargestPod);
    Work work{random_.Among(leaves_), random_.Between(1, 8), Cat("cpu: ", cpus), dialect_, Cat("w", serial)};
    std::string group;
    if (!plain_) {
      work.requests += Cat(", memory: ", random_.Between(1, 6), "Gi");
      work.spec =
          Cat("priority: ", random_.OneOf({0, 0, 5, 9}), random_.Percent(25) ? ", nodeSelector: {zone: z1}" : "");
      if (random_.Percent(30)) {
        work.labels = InGang(work.name());
        group = GangOf(Cat(work.name(), ", namespace: ", work.space()), random_.Between(1, std::min(work.count, 3)));
      }
    }
    work_[work.name()] = {work.queue, cpus};
    Apply(group + work.Deployment());
  }

  const Placed& WorkOf(const std::string& pod) const { return work_.at(pod.substr(0, pod.find('-'))); }

  // Of each queue with those below it; the whole tree's is under the empty name.
  std::map<std::string, int> Use() const {
    std::map<std::string, int> use;
    for (const auto& [name, pod] : placed_) Charge(use, pod.queue, pod.cpus);
    return use;
  }

  void Charge(std::map<std::string, int>& use, std::string queue, int cpus) const {
    for (; !queue.empty(); queue = queues_.at(queue).parent) use[queue] += cpus;
    use[""] += cpus;
  }

  // The host confirms binds at once, and evictions in any order.
  void ComeToRest() {
    while (true) {
      for (const Effect& bind : site_.Open(EffectType::kBind)) {
        story_ += Cat("# bind ", bind.pod.name, " ", bind.node, "\n");
        (placed_[bind.pod.name] = WorkOf(bind.pod.name)).node = bind.node;
        claimants_.erase(bind.pod.name);
        for (const auto& [queue, cpus] : Use())
          Require(cpus <= (queue.empty() ? pool_ : queues_.at(queue).limit), "queue '", queue, "' passed its limit");
        site_.Settle(bind);
      }
      if (!site_.Open(EffectType::kBind).empty()) continue;
      const std::vector<Effect> open = site_.Open(EffectType::kEvict);
      if (open.empty()) break;
      for (const Effect& eviction : open) {
        if (!placed_.contains(eviction.preemptor.name) && seen_.insert(eviction.id).second)
          claimants_.insert(eviction.preemptor.name);
      }
      const Effect& eviction = random_.Among(open);
      story_ += Cat("# evict ", eviction.pod.name, " ", eviction.node, " for ", eviction.preemptor.name, "\n");
      Require(eviction.reason == EvictReason::kPreempted, "a pod was evicted as ", NameOf(eviction.reason));
      Require(++evictions_ < kMostEvictions, "evictions do not stop");
      placed_.erase(eviction.pod.name);
      site_.Settle(eviction);
    }
    Require(claimants_.empty(), "pods were evicted for ", claimants_.empty() ? "" : *claimants_.begin(),
            ", which never started");
    if (!plain_) return;
    for (const std::string& pod : site_.Pods(PodState::kUnschedulable))
      Require(!IsOwedRoom(WorkOf(pod)), pod,
              " waits within its nominal share, while room that it could use is borrowed");
  }

  // Whether it would be within the nominal amount at every level, and would fit some node without the pods there that
  // their queues can lose and keep their own.
  bool IsOwedRoom(const Placed& pod) const {
    std::map<std::string, int> use = Use();
    std::set<std::string> path;
    for (std::string queue = pod.queue; !queue.empty(); queue = queues_.at(queue).parent) {
      if (use[queue] + pod.cpus > queues_.at(queue).nominal) return false;
      path.insert(queue);
    }
    return std::ranges::any_of(nodes_, [&](const auto& node) {
      std::map<std::string, int> left = use;
      int room = node.second;
      for (const auto& [name, other] : placed_) {
        if (other.node != node.first) continue;
        bool borrowed = !path.contains(other.queue);
        for (std::string queue = other.queue; !queue.empty() && !path.contains(queue); queue = queues_.at(queue).parent)
          borrowed &= left[queue] - other.cpus >= queues_.at(queue).nominal;
        borrowed ? Charge(left, other.queue, -other.cpus) : void(room -= other.cpus);
      }
      return room >= pod.cpus;
    });
  }

  Random random_;
  const Dialect dialect_;
  const bool plain_;
  Site site_;
  std::map<std::string, int> nodes_;
  std::map<std::string, Queue> queues_;
  std::vector<std::string> leaves_;
  int pool_ = kNoLimit;
  std::map<std::string, Placed> work_;
  std::map<std::string, Placed> placed_;
  std::set<EffectId> seen_;
  // Those for which a pod has been evicted, until they are bound.
  std::set<std::string> claimants_;
  int evictions_ = 0;
  std::string story_;
};

// BERTH_SEEDS asks for a longer run.
TEST(RandomQueues, KeepLimitsStopEvictingAndGiveWhatIsOwed) {
  int seeds = 96;
  if (const char* more = std::getenv("BERTH_SEEDS")) {
    ASSERT_TRUE(absl::SimpleAtoi(more, &seeds));
  }
  int evictions = 0;
  for (int seed = 1; seed <= seeds; ++seed) {
    RandomSite site(seed);
    try {
      site.Run();
    } catch (const std::exception& violation) {
      ADD_FAILURE() << "seed " << seed << ": " << violation.what() << "\n" << site.story();
    }
    evictions += site.evictions();
  }
  EXPECT_GT(evictions, seeds / 2);
}

}  // namespace
}  // namespace berth::test
