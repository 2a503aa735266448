// Which pod of the queues goes next: one that is ready, or a parked one that could now start or take room back.
#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "engine/controllers/queues/applicant.h"
#include "engine/lifecycle/help.h"

namespace berth::queues {

// What the picker asks about one pod. None of it changes anything.
class Rehearser {
 public:
  virtual Applicant ApplicantOf(const Pod& pod) const = 0;
  virtual bool WouldClaim(const Pod& pod) const = 0;
  // Whether an ordinary attempt would leave it waiting as it is.
  virtual bool WouldFailAgain(const Pod& pod) const = 0;

 protected:
  ~Rehearser() = default;
};

// For one answer: it remembers what it has found, so the state must not change while it lasts.
class Picker {
 public:
  Picker(const State& state, const Rehearser& rehearser);

  // The first pod of the queue that is furthest below its share. A pod that would take its queue above its share goes
  // after all that would not, or it would be evicted as soon as it had started.
  const Pod* Next();

 private:
  const Pod* FirstOfAny();
  const Pod* FirstOwed(QueueId queue);
  // Each looks only at the pods of one queue that go before `best`, which may be null; and returns the new best.
  const Pod* FirstThatCanStart(QueueId queue);
  const Pod* FirstWithQuota(QueueId queue, const Pod* best);
  const Pod* FirstWithRoom(QueueId queue, const Pod* best);
  const Pod* FirstClaimant(QueueId queue, const Pod* best);

  // Whether a pod with these amounts of Line::parked is owed room, or outranks a pod of its queue.
  bool MayClaim(QueueId queue, const Amounts& amounts) const;
  // Closes the node if it helps no pod of any queue.
  bool StaysOpen(cluster::Slot slot);
  const Pod* FirstHelped(const queue::WaitIndex& index, const NodeInfo& node, const Pod* best);
  Amounts RoomFor(const cluster::Shape& shape, int32_t priority, const NodeInfo& node) const;
  lifecycle::Help HelpOf(const NodeInfo& node, const Pod& pod);
  bool WouldFailAgain(const Pod& pod);
  // What stands for all the pods that must get the same answer.
  const void* LikenessOf(const Pod& pod);

  const State& state_;
  const Rehearser& rehearser_;
  const shares::Tree& tree_;
  shares::Accounts& accounts_;
  shares::Backlog& backlog_;
  std::map<std::tuple<const void*, cluster::Events, cluster::Slot>, lifecycle::Help> helps_;
  std::map<std::pair<const void*, cluster::Events>, bool> failures_;
  std::unordered_map<cluster::Slot, std::vector<std::string>> anchors_;
  std::unordered_map<const cluster::Group*, bool> tried_together_;
};

}  // namespace berth::queues
