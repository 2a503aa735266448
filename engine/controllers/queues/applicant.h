// What asks a queue for room in one piece: a lone pod, or the members that make up a gang's minimum.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/controllers/controller.h"
#include "engine/framework/status.h"
#include "engine/gang/gang.h"
#include "engine/shares/shares.h"

namespace berth::queues {

using cluster::NodeInfo;
using cluster::Pod;
using shares::Amounts;
using shares::QueueId;
using state::State;

// A pod that started after collecting room is not evicted to even out shares until this fires.
inline constexpr state::TimerKind kSpared{{"queue-spared"}, state::Clock::kHold};

struct Applicant {
  // The site must have queues. The pod need not be stored.
  Applicant(const State& state, const Pod& pod, std::optional<gang::Gang> its_gang);

  // Why its limits do not let it start now.
  std::optional<shares::Shortage> Shortage() const;
  // Whether its queue would stay within its share, or its nominal amounts.
  bool IsOwed() const;
  bool IsNominated(fb::NominationCause cause) const;

  shares::Shares& site;
  std::optional<gang::Gang> gang;
  std::vector<const Pod*> pods;
  QueueId queue = shares::kSite;
  // Why it cannot start in that queue; or empty.
  std::string obstacle;
  // Its members are not all in one queue.
  bool divided = false;
  int32_t priority = INT32_MIN;
  Amounts need;
  // What its queue is charged already for its nominations.
  Amounts promised;
  // Pods that cannot be evicted may not borrow. This is set if it would take those of its queue past the nominal
  // amount.
  std::optional<shares::Shortage> fixed_shortage;
};

// Whether a node that has said so could take the pod once others have left it, with their devices.
inline bool LeavingMayHelp(const framework::Status& status) {
  return status.code == framework::Status::kUnschedulable ||
         status.reasons == framework::Status::Bit(framework::Reason::kNoDevices);
}

// KAI's non-preemptible pods.
bool IsFixed(const State& state, const shares::Queue& queue, const Pod& pod);

// Changes Accounts::lasting, and undoes that in the end.
class Supposition {
 public:
  explicit Supposition(shares::Accounts& accounts) : usage_(accounts.lasting()) {}
  Supposition(const Supposition&) = delete;
  Supposition& operator=(const Supposition&) = delete;
  ~Supposition() { RollBackTo(0); }

  // `amounts` must outlast this.
  void Add(QueueId queue, const Amounts& amounts, int sign);
  size_t mark() const { return steps_.size(); }
  void RollBackTo(size_t mark);

 private:
  struct Step {
    QueueId queue;
    const Amounts* amounts;
    int sign;
  };

  shares::Usage& usage_;
  std::vector<Step> steps_;
};

}  // namespace berth::queues
