#include "tests/model/reference/generator.h"

#include "tests/model/reference/matching.h"

namespace berth::model {
namespace {

constexpr int kClaimNames = 8;

}  // namespace

Generator::Generator(Random& random, int node_names)
    : random_(random),
      node_names_(node_names),
      features_{random.Percent(50), random.Percent(50), random.Percent(40), random.Percent(55), random.Percent(55),
                random.Percent(60), random.Percent(40), random.Percent(35), random.Percent(30), random.Percent(25)} {}

int64_t Generator::Memory(int low_gib, int high_gib) {
  // The larger units straddle what a double holds exactly, and reach sums that no int64 holds.
  const int shift = features_.huge ? random_.OneOf({30, 43, 43, 51, 58}) : 30;
  const int64_t amount = int64_t{random_.Between(low_gib, high_gib)} << shift;
  return amount + (features_.huge ? random_.Between(0, 1) : 0);
}

std::string Generator::TopologyKey() {
  return random_.OneOf<std::string>({kHostname, kHostname, kZone, kZone, "rack"});
}

Configuration Generator::MakeConfiguration() {
  Configuration c;
  if (random_.Percent(25)) return c;
  c.strategy = random_.OneOf({"LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"});
  while (c.strategy == "RequestedToCapacityRatio" && c.shape.size() < 3) {
    c.shape.insert({random_.Between(0, 100), random_.Between(0, 10)});
  }
  if (random_.Percent(40)) c.scored[random_.OneOf<std::string>({kGpu, "ephemeral-storage"})] = 1;
  if (random_.Percent(20)) c.scored.erase("memory");
  for (auto& [resource, weight] : c.scored) weight = random_.OneOf({1, 1, 3, 100});
  if (random_.Percent(30)) c.balanced.emplace_back(kGpu);
  for (auto& [plugin, weight] : c.weights) weight = random_.Between(1, 5);
  c.hard_affinity_weight = random_.OneOf({0, 1, 50});
  c.ignore_existing_preferences = random_.Percent(20);
  if (features_.spread && random_.Percent(30)) c.default_spread = MakeSpread(false);
  if (random_.Percent(15)) c.added_affinity = {{{{"disk", "NotIn", {"d2"}}}}, MakeNodeTerm(10)};
  return c;
}

Node Generator::MakeNode(const std::string& name) {
  Node node{name};
  // Now and then two nodes claim one hostname.
  if (random_.Percent(97)) node.labels[kHostname] = random_.Percent(97) ? name : NodeName();
  // One zone is large, so that in a large cluster it crosses the size at which it is stored another way.
  if (random_.Percent(93)) node.labels[kZone] = random_.Percent(30) ? "z0" : random_.Name("z", 3);
  if (random_.Percent(80)) node.labels["rack"] = random_.Name("", 6);
  if (random_.Percent(60)) node.labels["disk"] = random_.Name("d", 3);
  node.allocatable = {{"cpu", random_.OneOf({1000, 2000, 2000, 3900})},
                      {"memory", Memory(4, 12)},
                      {"pods", random_.OneOf({2, 4, 110})}};
  if (random_.Percent(30)) node.allocatable[kGpu] = random_.Between(0, 4);
  if (random_.Percent(50)) node.allocatable["ephemeral-storage"] = 1000;
  if (random_.Percent(2)) node.allocatable.erase("memory");
  node.unschedulable = random_.Percent(4);
  for (const char* key : {"t0", "t1", "t2"}) {
    if (!features_.taints || !random_.Percent(20)) continue;
    node.taints.push_back({key, random_.OneOf({"", "v"}),
                           random_.OneOf({"NoSchedule", "NoExecute", "PreferNoSchedule", "PreferNoSchedule"})});
  }
  for (const auto& [image, mebibytes] : Amounts{{"app:latest", 700}, {"db:1", 4000}, {"tool:2", 60}}) {
    if (features_.images && random_.Percent(40)) node.images[image] = mebibytes << 20;
  }
  return node;
}

Labels Generator::MakePodLabels() {
  Labels labels;
  if (random_.Percent(90)) labels["app"] = random_.Name("a", 3);
  if (random_.Percent(50)) labels["tier"] = random_.Name("t", 2);
  if (random_.Percent(40)) labels["rev"] = random_.Name("r", 2);
  return labels;
}

Selector Generator::MakePodSelector() {
  Selector selector;
  if (random_.Percent(65)) selector.labels["app"] = random_.Name("a", 3);
  if (selector.empty() && random_.Percent(50)) {
    selector.expressions.push_back({"app", "In", {random_.Name("a", 3), random_.Name("a", 3)}});
  }
  if (random_.Percent(selector.empty() ? 75 : 15)) {
    Requirement tier{"tier", random_.OneOf({"In", "NotIn", "Exists", "DoesNotExist"})};
    if (tier.op.ends_with("In")) tier.values = {random_.Name("t", 2)};
    selector.expressions.push_back(tier);
  }
  return selector;
}

Toleration Generator::MakeToleration() {
  Toleration toleration{random_.OneOf({"t0", "t1", "t2", "node.kubernetes.io/unschedulable", ""})};
  if (!toleration.key.empty() && random_.Percent(40)) toleration.value = random_.OneOf({"", "v"});
  toleration.effect = random_.OneOf({"", "", "NoSchedule", "NoExecute", "PreferNoSchedule"});
  return toleration;
}

Container Generator::MakeContainer(Container::Kind kind) {
  Container container{kind, random_.OneOf({"app", "db:1", "tool:2"})};
  if (random_.Percent(85)) container.requests["cpu"] = random_.OneOf({0, 250, 500, 700, 1000, 1000, 1500});
  if (random_.Percent(70)) container.requests["memory"] = Memory(0, features_.huge ? 9 : 3);
  if (random_.Percent(10)) container.requests[kGpu] = random_.Between(1, 2);
  if (random_.Percent(8)) container.requests["ephemeral-storage"] = 400;
  if (features_.ports && random_.Percent(35)) {
    container.ports.push_back({random_.Between(80, 81), random_.OneOf({"TCP", "TCP", "UDP"}),
                               random_.OneOf({"0.0.0.0", "10.0.0.1", "10.0.0.2"})});
  }
  return container;
}

NodeTerm Generator::MakeNodeTerm(int weight) {
  NodeTerm term{.weight = weight};
  while (weight == 0 && random_.Percent(15)) {
    term.fields.push_back({"metadata.name", random_.OneOf({"In", "In", "NotIn"}), {NodeName()}});
  }
  while (term.expressions.size() + term.fields.size() == 0 || random_.Percent(20)) {
    term.expressions.push_back(random_.OneOf<Requirement>({{kZone, "In", {random_.Name("z", 3), random_.Name("z", 3)}},
                                                           {"disk", "NotIn", {random_.Name("d", 3)}},
                                                           {"disk", random_.OneOf({"Exists", "DoesNotExist"})},
                                                           {"rack", random_.OneOf({"Gt", "Lt"}), {"3"}}}));
  }
  return term;
}

PodTerm Generator::MakePodTerm() {
  PodTerm term{random_.Percent(50), random_.OneOf({0, 0, 0, 1, 37, 100}), TopologyKey()};
  if (random_.Percent(96)) term.selector = MakePodSelector();
  while (random_.Percent(15)) term.namespaces.push_back(Namespace());
  if (random_.Percent(30)) {
    term.namespace_selector = random_.OneOf<Selector>(
        {{}, {{{"team", "x"}}}, {{}, {{"team", "NotIn", {"x"}}}}, {{{"kubernetes.io/metadata.name", Namespace()}}}});
  }
  if (term.selector && random_.Percent(20)) (random_.Percent(50) ? term.match_keys : term.mismatch_keys) = {"rev"};
  return term;
}

std::vector<Spread> Generator::MakeSpread(bool with_selectors) {
  std::map<std::pair<std::string, bool>, Spread> distinct;
  do {
    Spread spread{random_.Percent(50), TopologyKey(), random_.OneOf({1, 1, 2, 4})};
    if (with_selectors && random_.Percent(96)) spread.selector = MakePodSelector();
    if (spread.hard && random_.Percent(20)) spread.min_domains = random_.Between(2, 6);
    spread.honor_affinity = random_.Percent(70);
    spread.honor_taints = random_.Percent(30);
    if (spread.selector && random_.Percent(15)) spread.match_keys = {"rev"};
    distinct[{spread.topology_key, spread.hard}] = spread;
  } while (random_.Percent(35));
  std::vector<Spread> constraints;
  constraints.reserve(distinct.size());
  for (const auto& [key, spread] : distinct) constraints.push_back(spread);
  return constraints;
}

Pod Generator::MakePod() {
  Pod pod{.namespace_name = Namespace(), .labels = MakePodLabels()};
  if (features_.priorities) pod.priority = random_.OneOf({-5, 0, 0, 10, 10, 1000, 1'000'000'000});
  pod.preempts = random_.Percent(90);
  pod.containers = {MakeContainer(Container::kMain)};
  while (random_.Percent(20)) {
    pod.containers.push_back(MakeContainer(random_.OneOf({Container::kMain, Container::kInit, Container::kSidecar})));
    // A pod may not ask for one port twice.
    for (Port& port : pod.containers.back().ports) port.number = 80 + static_cast<int>(pod.containers.size());
  }
  if (random_.Percent(8)) pod.overhead = {{"cpu", 50}, {"memory", 1 << 20}};
  if (features_.node_affinity && random_.Percent(20)) pod.node_selector[kZone] = random_.Name("z", 3);
  while (features_.node_affinity && random_.Percent(40)) {
    pod.node_affinity.push_back(MakeNodeTerm(random_.OneOf({0, 0, 7, 100})));
  }
  while (features_.taints && random_.Percent(45)) pod.tolerations.push_back(MakeToleration());
  while (features_.pod_affinity && random_.Percent(45)) pod.affinity.push_back(MakePodTerm());
  if (features_.spread && random_.Percent(55)) pod.spread = MakeSpread(true);
  while (features_.volumes && random_.Percent(40)) {
    if (const std::string claim = random_.Name("c", kClaimNames); !Has(pod.claims, claim)) pod.claims.push_back(claim);
  }
  if (features_.volumes && random_.Percent(12)) pod.disks.push_back({random_.Name("disk", 2), random_.Percent(50)});
  return pod;
}

Volume Generator::MakeVolume(const std::string& name) {
  Volume volume{name, {}, random_.OneOf({"slow", "slow", "slow", "fast"}), random_.Between(1, 5)};
  volume.modes = random_.OneOf<std::set<std::string>>({{"ReadWriteOnce"},
                                                       {"ReadWriteOnce", "ReadWriteMany"},
                                                       {"ReadWriteOnce", "ReadWriteMany"},
                                                       {"ReadWriteOncePod"}});
  if (random_.Percent(50)) volume.labels["grade"] = "gold";
  if (random_.Percent(20)) volume.labels[kZone] = random_.Name("z", 3);
  if (random_.Percent(45)) {
    volume.node_affinity = {{{{kHostname, "In", {NodeName()}}}}};
  } else if (random_.Percent(60)) {
    volume.node_affinity = {{{{kZone, "In", {random_.Name("z", 3)}}}}};
  }
  volume.csi = random_.Percent(60);
  return volume;
}

Claim Generator::MakeClaim() {
  Claim claim{Namespace(), random_.Name("c", kClaimNames), random_.OneOf({"slow", "slow", "slow", "fast"}),
              random_.Between(1, 3),
              random_.OneOf({"ReadWriteOnce", "ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"})};
  if (random_.Percent(20)) claim.selector = Selector{{{"grade", "gold"}}};
  return claim;
}

}  // namespace berth::model
