#include "engine/shares/usage.h"

namespace berth::shares {

Usage::Usage(const Tree& tree) : tree_(tree), width_(tree.resources().size()), cells_(tree.size() * width_) {
  // What is reserved further down is part of each child's reserve.
  for (QueueId queue = 0; queue < tree.size(); ++queue) {
    for (const QueueId child : tree[queue].children) {
      for (size_t r = 0; r < width_; ++r) cells_[queue * width_ + r].held += tree[child].reserved[r];
    }
  }
}

void Usage::Add(QueueId queue, const Amounts& amounts, int sign) {
  for (size_t r = 0; r < width_; ++r) {
    const Wide amount = Wide{amounts[r]} * sign;
    Wide held = amount;
    for (QueueId at = queue; amount != 0; at = tree_[at].parent) {
      Cell& changed = cells_[at * width_ + r];
      const Wide reserved = tree_[at].reserved[r];
      const Wide before = std::max(changed.held, reserved);
      changed.used += amount;
      changed.held += held;
      held = std::max(changed.held, reserved) - before;
      if (at == kSite) break;
    }
  }
}

int64_t Usage::BeyondReserve(QueueId queue, size_t resource, int64_t amount) const {
  const Wide unused = std::max<Wide>(tree_[queue].reserved[resource] - cell(queue, resource).held, 0);
  return static_cast<int64_t>(std::max<Wide>(amount - unused, 0));
}

int64_t Usage::Excess(QueueId queue, size_t resource, int64_t amount, int64_t limit) const {
  if (amount == 0 || limit == kUnlimited) return 0;
  return cluster::Saturate(std::max<Wide>(cell(queue, resource).held + amount - limit, 0));
}

}  // namespace berth::shares
