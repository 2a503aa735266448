// Members of a gang put on nodes in a trial, with their reservations, and how that stands against the gang's minimums.
#pragma once

#include <vector>

#include "engine/cluster/trial.h"
#include "engine/gang/gang.h"

namespace berth::gang {

using framework::Seat;

// The destructor undoes every move. Until then the members' own nominations are lifted.
class Seating {
 public:
  Seating(framework::Framework& framework, const Gang& gang);
  Seating(const Seating&) = delete;
  Seating& operator=(const Seating&) = delete;

  // A member is placed or skipped at most once. Victims are taken off their nodes first.
  void Place(const Member& member, const NodeInfo& node, cluster::Reservation reservation,
             const std::vector<const Pod*>& victims = {});
  void Skip(const Member& member);

  // How many members have been placed or skipped.
  size_t depth() const { return moves_.size(); }
  void UndoTo(size_t depth);

  bool Satisfied() const;
  // Whether the minimums can still be met, if every undecided member is placed.
  bool Reachable() const;
  // Whether placing this member brings a binding minimum nearer, or is at least within its own subgroup's.
  bool Helps(const Member& member) const;
  bool MayJoin(const Member& member) const;
  // The first binding minimum that is not met, and how many count toward it.
  std::pair<const Need*, int> Shortfall() const;

  const std::vector<Seat>& seats() const { return seats_; }
  // Where it was nominated, or null.
  const NodeInfo* NominationOf(const Member& member) const;
  cluster::Trial& trial() { return trial_; }

 private:
  struct Progress {
    int seated = 0;
    int undecided = 0;
    int commitments = 0;
  };
  struct Move {
    const Member* member;
    bool seated;
    size_t mark;
  };

  void Count(const Move& move, int sign);
  bool Binds(size_t need) const { return !gang_.needs()[need].conditional || progress_[need].commitments > 0; }
  int Missing(size_t need) const {
    return gang_.needs()[need].minimum - gang_.needs()[need].placed - progress_[need].seated;
  }

  const Gang& gang_;
  cluster::Trial trial_;
  std::vector<const NodeInfo*> nominations_;
  std::vector<Progress> progress_;
  std::vector<Move> moves_;
  std::vector<Seat> seats_;
};

}  // namespace berth::gang
