// Shares a site between queues. docs/queues.md has the rules.
#pragma once

#include "engine/controllers/gangs/gang_controller.h"
#include "engine/controllers/queues/claim.h"
#include "engine/controllers/queues/picker.h"

namespace berth::queues {

// Like the gangs' controller it has a part in scheduling: it says whose turn it is, and sees each pod before it is
// tried. Unless a call says otherwise, the site must have queues.
class QueueController final : public controllers::Controller, private Rehearser, private lifecycle::PodObserver {
 public:
  // What a pod's queue has to say before its attempt.
  struct Ruling {
    enum Kind {
      // It is to be tried like any other pod or gang.
      kProceed,
      kWaitForQuota,
      // Nominate the seats, and evict the victims.
      kClaim,
      // Nominate the seats, and wait until pods there have ended.
      kCollect,
    };

    Kind kind = kProceed;
    std::string message;
    Claim claim;
  };

  QueueController(controllers::Wiring& wiring, controllers::GangController& gangs, Metrics& metrics,
                  std::function<bool(const Pod&)> would_fail_again);

  void Reconcile(const state::Changes& changes) override;
  schema::Json StatusOf(const StoredObject& object) const override;
  void Check(std::vector<std::string>& faults) const override;

  // The pod to try next, of the queues' and `other`, which is the first of those in no queue. Either may be null.
  const Pod* Next(const Pod* other) const;
  // How long until a pod has run for its minimum run time, if some pod may be waiting for that.
  std::optional<int64_t> IdleMs() const;
  // Does what its queue rules, which may be to call `attempt`.
  void Try(const Pod& pod, absl::FunctionRef<void()> attempt);

  // These change nothing.

  Ruling Rule(const Applicant& applicant) const;
  Applicant ApplicantOf(const Pod& pod) const override { return {state_, pod, gangs_.GangOf(pod)}; }
  // Why a pending pod waits, as things stand now. `usual` gives the reason that has nothing to do with queues.
  std::string MessageOf(const Pod& pod, absl::FunctionRef<std::string()> usual) const;
  // Each after its parent; then the LocalQueues. Empty for a site without queues.
  std::vector<QueueStatus> StatusOfQueues() const;

 private:
  bool WouldClaim(const Pod& pod) const override;
  bool WouldFailAgain(const Pod& pod) const override { return would_fail_again_(pod); }
  void BeforeRemoval(const Pod& pod) override;
  void EvictionRefused(const Pod& pod, fb::EvictReason reason) override;

  bool FitsNow(const Applicant& applicant) const;
  std::optional<Claim> ClaimOf(const Applicant& applicant, bool short_of_quota) const;
  void Proceed(const Pod& pod, const Applicant& applicant, absl::FunctionRef<void()> attempt);
  void Hold(const Applicant& applicant, const Ruling& ruling);
  // The pods that are nominated for that cause, in order of arrival.
  std::vector<const Pod*> Nominees(fb::NominationCause cause) const;
  void StartCollecting(const std::vector<const Pod*>& overtaken);
  void ReviewCollection();

  // status.cc
  std::string Describe(const Applicant& applicant, const shares::Shortage& shortage) const;
  QueueStatus StatusOfQueue(QueueId queue) const;

  controllers::GangController& gangs_;
  Metrics& metrics_;
  std::function<bool(const Pod&)> would_fail_again_;
  // The wall clock when Next last looked.
  mutable int64_t looked_ms_ = 0;
};

}  // namespace berth::queues
