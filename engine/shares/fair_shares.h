// How much of each resource each queue would have if pods could be cut to size.
//
// A parent's share goes to its children in four stages, and none gets more than it wants: what is reserved; the nominal
// amounts; the rest by weight; and what is still left to those of no weight. The stage at which it runs out is divided
// in proportion. A share is worked out when it is asked for, from a division that outlasts most changes of demand.
#pragma once

#include <vector>

#include "engine/shares/tree.h"

namespace berth::shares {

class FairShares {
 public:
  explicit FairShares(const Tree& tree);

  // The requests of pods that are placed or waiting. With a `sign` of -1, takes them away.
  void AddDemand(QueueId queue, const Amounts& amounts, int sign);
  // What there is to divide.
  void SetSite(size_t resource, int64_t amount);

  int64_t Of(QueueId queue, size_t resource) const;
  // Whether, since the last call, a share may have grown other than by its own queue's demand.
  bool TakeShifted() { return std::exchange(shifted_, false); }

 private:
  enum Stage { kReserved, kNominal, kWeighted, kUnweighted };

  // Each child that does not get all of this stage gets `rest * its weight / weights` of it.
  struct Division {
    // The parent's share that it is for; -1 if the children's demand has changed.
    int64_t amount = -1;
    Stage stage = kReserved;
    Wide rest = 0;
    Wide weights = 0;
  };
  struct Cell {
    // Its own pods' demand, and what its children want.
    Wide demand = 0;
    mutable Division division;
  };
  // One child's part in one stage.
  struct Part {
    int64_t before;
    int64_t most;
    int64_t weight;
  };

  const Cell& cell(QueueId queue, size_t resource) const { return cells_[queue * site_.size() + resource]; }
  int64_t Wanted(QueueId queue, size_t resource) const;
  Part PartOf(QueueId queue, size_t resource, Stage stage) const;
  int64_t Allot(QueueId queue, size_t resource, const Division& division) const;
  Division Divide(QueueId parent, size_t resource, int64_t amount) const;

  const Tree& tree_;
  Amounts site_;
  std::vector<Cell> cells_;
  bool shifted_ = false;
};

}  // namespace berth::shares
