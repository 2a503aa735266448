#include <map>

#include "engine/gang/gang.h"

namespace berth::gang {

// Roles and subgroups are served first, since their members count toward the group's own minimum as well. Members that
// are nominated go before the others, so that the choice stays the same while room is kept for them; then the smallest.
Gang Gang::Minimum() const {
  if (!rules_) return *this;
  std::vector<size_t> order(waiting_.size());
  for (size_t i = 0; i < order.size(); ++i) order[i] = i;
  std::map<uint64_t, int64_t> largest;
  for (const Member& member : waiting_) {
    for (const cluster::Request& request : member.pod->shape->requests.taken)
      largest[request.resource.id()] = std::max(largest[request.resource.id()], request.amount);
  }
  std::vector<std::pair<bool, double>> ranks;
  for (const Member& member : waiting_) {
    double size = 0;
    for (const cluster::Request& request : member.pod->shape->requests.taken)
      size += static_cast<double>(request.amount) / static_cast<double>(largest[request.resource.id()]);
    ranks.emplace_back(member.pod->nominated == nullptr, size);
  }
  std::ranges::stable_sort(order, {}, [&](size_t i) { return ranks[i]; });

  std::vector<int> missing;
  std::vector<int> available(needs_.size());
  std::vector<bool> binds;
  for (const Need& need : needs_) {
    missing.push_back(need.minimum - need.placed);
    binds.push_back(!need.conditional);
  }
  for (const Member& member : waiting_) {
    for (const size_t need : member.counts_toward) ++available[need];
  }
  std::vector<bool> chosen(waiting_.size());
  const auto choose_one_for = [&](size_t need) {
    const auto found = std::ranges::find_if(order, [&](size_t i) {
      const Member& member = waiting_[i];
      return std::ranges::count(member.counts_toward, need) > 0 &&
             (!member.commits_to || missing[*member.commits_to] <= available[*member.commits_to]);
    });
    if (found == order.end()) return false;
    const Member& member = waiting_[*found];
    chosen[*found] = true;
    order.erase(found);
    for (const size_t each : member.counts_toward) {
      --missing[each];
      --available[each];
    }
    if (member.commits_to) binds[*member.commits_to] = true;
    return true;
  };
  for (size_t need = needs_.size(); need > 0;) {
    const bool chose = binds[need - 1] && missing[need - 1] > 0 && choose_one_for(need - 1);
    need = chose ? needs_.size() : need - 1;
  }

  Gang minimum = *this;
  minimum.waiting_.clear();
  for (size_t i = 0; i < waiting_.size(); ++i) {
    if (chosen[i]) minimum.waiting_.push_back(waiting_[i]);
  }
  return minimum.waiting_.empty() ? *this : minimum;
}

}  // namespace berth::gang
