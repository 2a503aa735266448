#include "engine/gang/seating.h"

namespace berth::gang {

Seating::Seating(framework::Framework& framework, const Gang& gang)
    : gang_(gang), trial_(framework.cluster), progress_(gang.needs().size()) {
  int32_t top_priority = INT32_MIN;
  for (const Member& member : gang.waiting()) {
    top_priority = std::max(top_priority, member.pod->priority());
    for (const size_t need : member.counts_toward) ++progress_[need].undecided;
    nominations_.push_back(member.pod->nominated);
    if (member.pod->nominated != nullptr) trial_.LiftNomination(*member.pod);
  }
  // Nominations' reservations are lifted once for the whole gang. If each member's attempt lifted and restored them,
  // they would clash with what earlier members have been given.
  trial_.LiftReservations(nullptr, top_priority);
}

const NodeInfo* Seating::NominationOf(const Member& member) const {
  return nominations_[&member - gang_.waiting().data()];
}

void Seating::Count(const Move& move, int sign) {
  for (const size_t need : move.member->counts_toward) {
    progress_[need].undecided -= sign;
    if (move.seated) progress_[need].seated += sign;
  }
  if (move.seated && move.member->commits_to) progress_[*move.member->commits_to].commitments += sign;
}

void Seating::Place(const Member& member, const NodeInfo& node, cluster::Reservation reservation,
                    const std::vector<const Pod*>& victims) {
  Count(moves_.emplace_back(Move{&member, true, trial_.mark()}), 1);
  for (const Pod* victim : victims) trial_.Unplace(*victim);
  trial_.Place(*member.pod, node, reservation);
  seats_.push_back({member.pod, &node, std::move(reservation)});
}

void Seating::Skip(const Member& member) { Count(moves_.emplace_back(Move{&member, false, trial_.mark()}), 1); }

void Seating::UndoTo(size_t depth) {
  for (; moves_.size() > depth; moves_.pop_back()) {
    const Move& move = moves_.back();
    Count(move, -1);
    trial_.RollBackTo(move.mark);
    if (move.seated) seats_.pop_back();
  }
}

std::pair<const Need*, int> Seating::Shortfall() const {
  for (size_t i = 0; i < progress_.size(); ++i) {
    if (Binds(i) && Missing(i) > 0) return {&gang_.needs()[i], gang_.needs()[i].placed + progress_[i].seated};
  }
  return {nullptr, 0};
}

bool Seating::Satisfied() const { return Shortfall().first == nullptr; }

bool Seating::Reachable() const {
  for (size_t i = 0; i < progress_.size(); ++i) {
    if (Binds(i) && Missing(i) > progress_[i].undecided) return false;
  }
  return true;
}

bool Seating::Helps(const Member& member) const {
  if (member.commits_to && Missing(*member.commits_to) > progress_[*member.commits_to].undecided) return false;
  return std::ranges::any_of(member.counts_toward, [&](size_t need) { return Binds(need) && Missing(need) > 0; });
}

bool Seating::MayJoin(const Member& member) const { return !member.commits_to || Missing(*member.commits_to) <= 1; }

}  // namespace berth::gang
