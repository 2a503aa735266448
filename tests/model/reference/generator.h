// Random objects, from a vocabulary so small that they often concern each other.
#pragma once

#include "tests/model/reference/objects.h"
#include "tests/model/reference/random.h"

namespace berth::model {

class Generator {
 public:
  // Each run leaves some features out. With all of them always on, few pods would fit and few caches would be hit.
  struct Features {
    bool node_affinity, taints, ports, pod_affinity, spread, priorities, budgets, volumes, images, huge;
  };

  // Nodes are named "n0" and up, below `node_names`.
  Generator(Random& random, int node_names);

  const Features& features() const { return features_; }
  std::string NodeName() { return random_.Name("n", node_names_); }
  std::string Namespace() { return random_.Percent(70) ? "default" : random_.Name("ns", 2); }

  Configuration MakeConfiguration();
  Node MakeNode(const std::string& name);
  // Without a name.
  Pod MakePod();
  Labels MakePodLabels();
  Selector MakePodSelector();
  Toleration MakeToleration();
  Volume MakeVolume(const std::string& name);
  Claim MakeClaim();

 private:
  int64_t Memory(int low_gib, int high_gib);
  std::string TopologyKey();
  Container MakeContainer(Container::Kind kind);
  NodeTerm MakeNodeTerm(int weight);
  PodTerm MakePodTerm();
  std::vector<Spread> MakeSpread(bool with_selectors);

  Random& random_;
  int node_names_;
  Features features_;
};

}  // namespace berth::model
