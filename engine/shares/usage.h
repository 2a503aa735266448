// What each queue uses, and whether its limits allow more.
#pragma once

#include <optional>
#include <vector>

#include "engine/shares/tree.h"

namespace berth::shares {

// `queue`, or the site, would be `excess` over `limit` in one resource.
struct Shortage {
  QueueId queue;
  size_t resource;
  int64_t excess;
  int64_t limit;
};

class Usage {
 public:
  explicit Usage(const Tree& tree);

  // Adds to the queue and those above it; with a `sign` of -1, takes away. It allocates nothing.
  void Add(QueueId queue, const Amounts& amounts, int sign);

  Wide used(QueueId queue, size_t resource) const { return cell(queue, resource).used; }
  // The same, and what the queues below it reserve and do not use.
  Wide held(QueueId queue, size_t resource) const { return cell(queue, resource).held; }
  // How much of `amount` more in the queue would count against its parent: what its own reserve does not cover.
  int64_t BeyondReserve(QueueId queue, size_t resource, int64_t amount) const;
  // By how much the queue would be over `limit`; 0 if it would not, or if `amount` is 0.
  int64_t Excess(QueueId queue, size_t resource, int64_t amount, int64_t limit) const;

 private:
  struct Cell {
    Wide used = 0;
    // The same, and what its children reserve and do not use.
    Wide held = 0;
  };

  const Cell& cell(QueueId queue, size_t resource) const { return cells_[queue * width_ + resource]; }

  const Tree& tree_;
  size_t width_;
  std::vector<Cell> cells_;
};

}  // namespace berth::shares
