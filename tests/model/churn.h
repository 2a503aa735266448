// A host that does whatever a cluster's life may bring, at random.
#pragma once

#include "tests/model/comparison.h"
#include "tests/model/reference/generator.h"

namespace berth::model {

class Churn {
 public:
  // Starts with `nodes` nodes, and stays within a few of that. About `backlog` pods may be pending.
  Churn(Comparison& comparison, Random& random, Generator& generator, int nodes, int backlog);

  // Makes some changes, and has the engine answer them.
  void Round();

 private:
  void Change();
  void Look();
  Pod Newcomer();
  void AddPods(int count, int bound_percent);
  void UpdatePod();
  void DeletePod(const Pod& pod);
  void ChangeNode();
  void DeleteNode();
  void ChangePolicy();
  void AddVolume();
  void AddClaim();
  void DeleteStorage();
  void SettleEffects();
  void Confirm(Pod& pod);

  Comparison& comparison_;
  World& world_;
  Random& random_;
  Generator& generator_;
  int nodes_;
  int backlog_;
  // Most pods are copies of these, since pods that are alike share cached results.
  std::vector<Pod> templates_;
  int serial_ = 0;
};

}  // namespace berth::model
