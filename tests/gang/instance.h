// A small random cluster with one gang, and an exhaustive search over it that asks only the reference model.
#pragma once

#include "tests/model/reference/objects.h"

namespace berth::model {

struct Instance {
  explicit Instance(int seed);

  std::string Manifests() const;
  // Whether the members, placed in some order, can reach every minimum.
  bool HasPlacement() const;
  // Whether they do if each in turn takes the first node that fits.
  bool YieldsToFirstFit() const;
  // Whether these members, by name, reach every minimum and pass the filters on these nodes in some order.
  bool Allows(const Labels& placement) const;

  // Without the members.
  World world;
  std::vector<Pod> members;
  int minimum = 0;
  Amounts role_minimums;
  std::string topology_key;
};

}  // namespace berth::model
