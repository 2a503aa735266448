#include "engine/shares/fair_shares.h"

namespace berth::shares {
namespace {

// Amounts are cut off here, so that an amount times a sum of amounts fits in 128 bits.
constexpr int64_t kMostShared = int64_t{1} << 52;

}  // namespace

FairShares::FairShares(const Tree& tree)
    : tree_(tree), site_(tree.resources().size()), cells_(tree.size() * site_.size()) {
  for (QueueId queue = 0; queue < tree.size(); ++queue) {
    for (const QueueId child : tree[queue].children) {
      for (size_t r = 0; r < site_.size(); ++r)
        cells_[queue * site_.size() + r].demand += std::min(tree[child].reserved[r], kMostShared);
    }
  }
}

// What is reserved is never lent, so it counts as wanted.
int64_t FairShares::Wanted(QueueId queue, size_t resource) const {
  const Wide wanted = std::max<Wide>(cell(queue, resource).demand, tree_[queue].reserved[resource]);
  return static_cast<int64_t>(std::min<Wide>(wanted, std::min(tree_[queue].limit[resource], kMostShared)));
}

void FairShares::AddDemand(QueueId queue, const Amounts& amounts, int sign) {
  for (size_t r = 0; r < site_.size(); ++r) {
    Wide change = Wide{amounts[r]} * sign;
    for (QueueId at = queue; change != 0; at = tree_[at].parent) {
      const int64_t before = Wanted(at, r);
      cells_[at * site_.size() + r].demand += change;
      if (at == kSite) break;
      const int64_t after = Wanted(at, r);
      change = after - before;
      // A child that wants more than it gets, before and after, makes no difference to the division.
      Division& division = cell(tree_[at].parent, r).division;
      if (change == 0 || division.amount < 0 || std::min(before, after) > Allot(at, r, division)) continue;
      division.amount = -1;
      shifted_ = true;
    }
  }
}

void FairShares::SetSite(size_t resource, int64_t amount) {
  amount = std::min(amount, kMostShared);
  shifted_ |= amount > site_[resource];
  site_[resource] = amount;
}

FairShares::Part FairShares::PartOf(QueueId queue, size_t resource, Stage stage) const {
  const int64_t wanted = Wanted(queue, resource);
  const int64_t reserved = std::min(tree_[queue].reserved[resource], kMostShared);
  const int64_t nominal = std::min(tree_[queue].nominal[resource], kMostShared);
  const int64_t weight = tree_[queue].weights[resource];
  const int64_t guaranteed = std::min(wanted, nominal);
  if (stage == kReserved) return {0, reserved, reserved};
  if (stage == kNominal) return {reserved, guaranteed - reserved, nominal - reserved};
  if (stage == kWeighted) return {guaranteed, weight > 0 ? wanted - guaranteed : 0, weight};
  return weight > 0 ? Part{wanted, 0, 0} : Part{guaranteed, wanted - guaranteed, 1};
}

int64_t FairShares::Allot(QueueId queue, size_t resource, const Division& division) const {
  const Part part = PartOf(queue, resource, division.stage);
  const Wide due = division.weights == 0 ? part.most : division.rest * part.weight / division.weights;
  return part.before + static_cast<int64_t>(std::min<Wide>(part.most, due));
}

FairShares::Division FairShares::Divide(QueueId parent, size_t resource, int64_t amount) const {
  Division division{.amount = amount};
  std::vector<Part> parts;
  for (const Stage stage : {kReserved, kNominal, kWeighted, kUnweighted}) {
    division = {amount, stage, amount};
    parts.clear();
    Wide asked = 0;
    for (const QueueId child : tree_[parent].children) {
      const Part part = PartOf(child, resource, stage);
      division.rest -= part.before;
      if (part.most == 0) continue;
      asked += part.most;
      division.weights += part.weight;
      parts.push_back(part);
    }
    if (asked > division.rest) break;
  }
  // Those that ask least for their weight are served in full, for as long as that is no more than their proportion.
  std::ranges::sort(parts,
                    [](const Part& a, const Part& b) { return Wide{a.most} * b.weight < Wide{b.most} * a.weight; });
  for (const Part& part : parts) {
    if (part.most * division.weights > division.rest * part.weight) break;
    division.rest -= part.most;
    division.weights -= part.weight;
  }
  return division;
}

int64_t FairShares::Of(QueueId queue, size_t resource) const {
  if (queue == kSite) return site_[resource];
  const QueueId parent = tree_[queue].parent;
  const int64_t amount = Of(parent, resource);
  if (cell(parent, resource).demand <= amount) return Wanted(queue, resource);
  Division& division = cell(parent, resource).division;
  if (division.amount != amount) division = Divide(parent, resource, amount);
  return Allot(queue, resource, division);
}

}  // namespace berth::shares
