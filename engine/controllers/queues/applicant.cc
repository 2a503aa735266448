#include "engine/controllers/queues/applicant.h"

namespace berth::queues {
namespace {

constexpr int32_t kLeastFixedPriority = 100;

void AddAmounts(const Amounts& more, Amounts& sum) {
  for (size_t r = 0; r < more.size(); ++r) sum[r] = cluster::Saturate(cluster::Wide{sum[r]} + more[r]);
}

std::optional<shares::Shortage> FixedShortageOf(const State& state, const Applicant& applicant) {
  const shares::Accounts& accounts = applicant.site.accounts();
  const shares::Queue& queue = applicant.site.tree()[applicant.queue];
  Amounts fixed = applicant.need;
  const auto count = [&](const Pod& pod) {
    if (IsFixed(state, queue, pod) && std::ranges::count(applicant.pods, &pod) == 0)
      AddAmounts(accounts.Find(pod)->amounts, fixed);
  };
  for (const auto& [place, pod] : accounts.placed(applicant.queue)) count(*pod);
  for (const Pod* pod : accounts.promised()) {
    if (pod->share == applicant.queue) count(*pod);
  }
  for (size_t r = 0; r < fixed.size(); ++r) {
    if (applicant.need[r] > 0 && fixed[r] > queue.nominal[r])
      return shares::Shortage{applicant.queue, r, fixed[r] - queue.nominal[r], queue.nominal[r]};
  }
  return std::nullopt;
}

}  // namespace

bool IsFixed(const State& state, const shares::Queue& queue, const Pod& pod) {
  if (queue.kind != fb::QueueKind::Kai) return false;
  const auto rules = RulesOf(state.catalog(), pod);
  return rules && rules->pod_group->preemptible() ? !*rules->pod_group->preemptible()
                                                  : pod.priority() >= kLeastFixedPriority;
}

Applicant::Applicant(const State& state, const Pod& pod, std::optional<gang::Gang> its_gang)
    : site(*state.shares()), gang(std::move(its_gang)), need(site.tree().resources().size()), promised(need) {
  const shares::Accounts& accounts = site.accounts();
  const shares::Charge own = accounts.Assess(pod, true);
  queue = own.queue;
  if (own.barred) obstacle = site.tree().MembershipOf(pod).obstacle;
  if (!gang) {
    pods = {&pod};
    priority = pod.priority();
    need = own.amounts;
    if (own.standing == shares::Charge::kPromised) promised = need;
  } else {
    for (const gang::Member& member : gang->waiting()) {
      divided |= member.pod->share != pod.share;
      const shares::Charge* charge = accounts.Find(*member.pod);
      if (charge != nullptr && charge->standing == shares::Charge::kPromised) AddAmounts(charge->amounts, promised);
    }
    if (divided && obstacle.empty()) obstacle = Cat("the members of ", gang->Title(), " are not all in one queue");
    if (queue == shares::kSite || !obstacle.empty()) return;
    const gang::Gang minimum = gang->Minimum();
    for (const gang::Member& member : minimum.waiting()) {
      pods.push_back(member.pod);
      priority = std::max(priority, member.pod->priority());
      if (const shares::Charge* charge = accounts.Find(*member.pod)) AddAmounts(charge->amounts, need);
    }
  }
  if (std::ranges::any_of(pods, [&](const Pod* each) { return IsFixed(state, site.tree()[queue], *each); }))
    fixed_shortage = FixedShortageOf(state, *this);
}

std::optional<shares::Shortage> Applicant::Shortage() const {
  return fixed_shortage ? fixed_shortage : site.accounts().ShortageOf(queue, need, &promised);
}

bool Applicant::IsOwed() const {
  Supposition supposition(site.accounts());
  if (std::ranges::any_of(promised, std::identity())) supposition.Add(queue, promised, -1);
  return site.accounts().IsWithinNominal(queue, need) || site.accounts().IsWithinShare(queue, need);
}

bool Applicant::IsNominated(fb::NominationCause cause) const {
  return std::ranges::any_of(
      pods, [&](const Pod* pod) { return pod->nominated != nullptr && pod->nomination_cause == cause; });
}

void Supposition::Add(QueueId queue, const Amounts& amounts, int sign) {
  steps_.push_back({queue, &amounts, sign});
  usage_.Add(queue, amounts, sign);
}

void Supposition::RollBackTo(size_t mark) {
  for (; steps_.size() > mark; steps_.pop_back())
    usage_.Add(steps_.back().queue, *steps_.back().amounts, -steps_.back().sign);
}

}  // namespace berth::queues
