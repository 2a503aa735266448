// Jobs: pods until enough have succeeded, or too many have failed. A pod's result is counted from the pod for as long
// as that is there, and goes into the Job's notes when it is deleted.
#include "engine/controllers/workloads/job.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "engine/controllers/workloads/job_rules.h"
#include "engine/controllers/workloads/keeper.h"
#include "schema/base/index_ranges.h"
#include "schema/base/scalars.h"

namespace berth::workloads {
namespace {

using controllers::Condition;

// The results of the pods that have gone.
constexpr std::string_view kSucceeded = "succeeded";
constexpr std::string_view kFailed = "failed";
constexpr std::string_view kIgnored = "ignored";
constexpr std::string_view kFatal = "fatal";
constexpr std::string_view kCompletedWordStem = "completed-";
constexpr std::string_view kIndexFailuresStem = "index-failures-";
// How many pods had succeeded at the last failure. One more ends the backoff.
constexpr std::string_view kSuccessesMet = "successes-met";
// With backoffLimitPerIndex: the arrival of the index's last failed pod, with the timer; and its backoffs so far.
constexpr std::string_view kIndexRetryStem = "retry-";
constexpr std::string_view kIndexBackoffsStem = "index-backoffs-";
constexpr std::string_view kWasSuspended = "was-suspended";
// Each is one more than the reading of its clock when the wait began, with the timer for its end.
constexpr std::string_view kActiveSince = "active-since";
constexpr std::string_view kFinishedSince = "finished-since";

constexpr int kDefaultBackoffLimit = 6;
// What FailIndex adds to an index's failures: more than any limit.
constexpr int64_t kBeyondAnyLimit = int64_t{1} << 32;
// Bounds what a few bytes of status can cost.
constexpr int64_t kMaxCreditedIndexes = 1'000'000;
// A century. It keeps due times in range.
constexpr int64_t kLongestWaitSeconds = int64_t{100} * 365 * 86'400;

// The reason and message of the conditions, by JobEnd.
constexpr std::pair<std::string_view, std::string_view> kEndings[] = {
    {},
    {"CompletionsReached", "Reached expected number of succeeded pods"},
    {"BackoffLimitExceeded", "Job has reached the specified backoff limit"},
    {},
    {"DeadlineExceeded", "Job was active longer than specified deadline"},
    {"PodFailurePolicy", "A pod failed in a way that matches a FailJob rule"},
    {"MaxFailedIndexesExceeded", "Job has exceeded the specified maximal number of failed indexes"},
    {"FailedIndexes", "Job has failed indexes"},
    {"SuccessPolicy", "Matched a rule of the success policy"}};

class JobKeeper final : public Keeper {
 public:
  explicit JobKeeper(const Setup& setup) : Keeper(setup) {
    for (const fb::SuccessRule* rule : Each(policy().success_rules())) {
      Goal& goal = goals_.emplace_back(Goal{schema::ParseIndexRanges(View(rule->indexes()))});
      for (const auto& [first, last] : goal.indexes) goal.lacking += last - first + 1;
      if (const auto count = rule->count(); count && *count > 0) goal.lacking = *count;
    }
    notes_.ForEach(kCompletedWordStem, [&](int64_t word, int64_t bits) {
      for (int bit = 0; bit < 64 && word <= completions() / 64; ++bit) {
        if ((static_cast<uint64_t>(bits) >> bit & 1) != 0) Complete(word * 64 + bit);
      }
    });
    notes_.ForEach(kIndexFailuresStem, [&](int64_t index, int64_t) { CheckIndex(index); });
  }

  void BeforeRemoval(const Pod& pod, bool dismissed) override {
    Refresh(pod.key);
    const Member* found = FindMember(pod.key);
    if (found == nullptr || !is_ours()) return;
    Member member = *found;
    // A pod that goes before it has finished is lost, which counts as a failure.
    if (member.result == Result::kNone && !dismissed && !IsDismissed(pod) && notes_.Get(kEnd) == kNotEnded)
      member.result = Judge(pod);
    Forget(pod.key);
    if (member.result == Result::kSucceeded) {
      if (!indexed()) notes_.Add(kSucceeded, 1);
      if (member.index >= 0) NoteCompleted(member.index);
    } else if (member.result != Result::kNone) {
      notes_.Add(member.result == Result::kIgnored ? kIgnored : kFailed, 1);
      if (member.result == Result::kFailsJob) notes_.Set(kFatal, 1);
      if (!by_index() || member.index < 0) return;
      BackOffIndex(member);
      notes_.Add(Cat(kIndexFailuresStem, member.index), WeightOf(member.result));
      CheckIndex(member.index);
    }
  }

  Json Status() const override {
    const int64_t end = notes_.Get(kEnd);
    if (end == kEndedElsewhere || !is_ours()) return {};
    Json status = Json::Object({{"active", UnlessZero(total().live)},
                                {"ready", total().ready},
                                {"terminating", total().leaving},
                                {"succeeded", UnlessZero(succeeded())},
                                {"failed", UnlessZero(failed())}});
    if (completed_.size() > 0) status["completedIndexes"] = completed_.Format();
    if (by_index()) status["failedIndexes"] = failed_indexes_.Format();
    if (const int64_t time = notes_.Get(kStartedAt); time != 0) status["startTime"] = schema::FormatTimestamp(time);
    if (end > kNotEnded && end < std::ssize(kEndings)) {
      const auto [reason, message] = kEndings[end];
      const int64_t time = notes_.Get(kEndedAt);
      if (time != 0 || total().live + total().leaving == 0)
        status["conditions"].Append(Condition(IsSuccess(end) ? "Complete" : "Failed", true, reason, message));
      status["conditions"].Append(
          Condition(IsSuccess(end) ? "SuccessCriteriaMet" : "FailureTarget", true, reason, message));
      if (time != 0 && IsSuccess(end)) status["completionTime"] = schema::FormatTimestamp(time);
    } else if (spec().suspend()) {
      status["conditions"].Append(Condition("Suspended", true, "JobSuspended", "Job suspended"));
    } else if (notes_.Get(kWasSuspended) != 0) {
      status["conditions"].Append(Condition("Suspended", false, "JobResumed", "Job resumed"));
    }
    return status;
  }

 private:
  // A rule of successPolicy, and how many more of its indexes must succeed. No indexes means any.
  struct Goal {
    std::vector<schema::IndexRange> indexes;
    int64_t lacking = 0;
  };

  const fb::JobPolicy& policy() const { return OrEmpty(spec().job()); }
  bool is_ours() const { return View(policy().managed_by()).empty(); }
  bool indexed() const { return spec().completion_mode() == fb::CompletionMode::Indexed; }
  bool by_index() const { return policy().backoff_limit_per_index().has_value(); }
  bool is_work_queue() const { return !spec().completions() && !indexed(); }
  int64_t completions() const { return spec().completions().value_or(spec().parallelism().value_or(1)); }
  int64_t succeeded() const { return indexed() ? completed_.size() : notes_.Get(kSucceeded) + succeeded_pods_; }
  int64_t failed() const { return notes_.Get(kFailed) + failed_pods_; }
  int64_t backoff_limit() const {
    return spec().backoff_limit().value_or(by_index() ? INT32_MAX : kDefaultBackoffLimit);
  }
  bool IsDone(int64_t index) const { return completed_.contains(index) || failed_indexes_.contains(index); }

  static int64_t WeightOf(Result result) {
    return result == Result::kFailsIndex ? kBeyondAnyLimit : result >= Result::kFailed ? 1 : 0;
  }

  // The Job itself has asked it to stop, or its gang is to start afresh, so however it ends it has not failed.
  bool IsDismissed(const Pod& pod) const {
    const state::OpenEffect* evict = state_.effects().Find(pod.evict_effect);
    return evict != nullptr &&
           (evict->reason == fb::EvictReason::ScaledDown || evict->reason == fb::EvictReason::GangBroken);
  }

  Result Judge(const Pod& pod) const {
    const bool node_is_gone = pod.bound() && state_.cluster().nodes().Find(pod.assigned_node().text()) == nullptr;
    return JudgeFailure(policy(), pod, pod.evict_effect != 0 || (node_is_gone && !pod.finished()));
  }

  void Describe(const Pod& pod, Member& member) const override {
    uint32_t index = 0;
    const std::string_view text = FindLabel(pod.shape->record().annotations(), kCompletionIndex).value_or("");
    if (indexed() && absl::SimpleAtoi(ToAbsl(text), &index) && index < completions()) member.index = index;
    if (pod.phase == fb::PodPhase::Succeeded) {
      member.result = Result::kSucceeded;
    } else if (!IsDismissed(pod) && (pod.finished() || (pod.terminating() && !policy().replaces_only_failed()))) {
      member.result = Judge(pod);
      member.provisional = !pod.finished() && !pod.deletion_time;
    }
  }

  void Count(const Member& member, int sign) override {
    if (member.live()) {
      order_.Count(member, sign);
      restarts_ += sign * member.restarts;
    }
    if (member.result == Result::kSucceeded) succeeded_pods_ += sign;
    if (member.result == Result::kIgnored) ignored_pods_ += sign;
    if (member.result >= Result::kFailed) failed_pods_ += sign;
    if (member.result == Result::kFailsJob) fatal_pods_ += sign;
    if (member.provisional) provisional_pods_ += sign;
    if (!indexed()) return;

    const auto entry = by_index_.try_emplace(member.index).first;
    if (sign > 0) {
      entry->second.emplace(member.arrival, &member);
    } else if (entry->second.erase(member.arrival); entry->second.empty()) {
      by_index_.erase(entry);
    }
    unchecked_.insert(member.index);
    if (member.index < 0) return;
    if (member.index < frontier_) gaps_.insert(member.index);
    if (sign > 0) member.result == Result::kSucceeded ? Complete(member.index) : CheckIndex(member.index);
  }

  void Complete(int64_t index) {
    if (index >= completions() || !completed_.Insert(index)) return;
    for (Goal& goal : goals_) {
      const auto range = std::ranges::lower_bound(goal.indexes, index, {}, &schema::IndexRange::last);
      if (goal.indexes.empty() || (range != goal.indexes.end() && range->first <= index)) --goal.lacking;
    }
  }

  void NoteCompleted(int64_t index) {
    const std::string word = Cat(kCompletedWordStem, index / 64);
    notes_.Set(word, notes_.Get(word) | static_cast<int64_t>(uint64_t{1} << index % 64));
  }

  bool IsOutOfRetries(int64_t index, bool count_provisional) const {
    if (!by_index()) return false;
    int64_t failures = notes_.Get(Cat(kIndexFailuresStem, index));
    if (const auto pods = by_index_.find(index); pods != by_index_.end()) {
      for (const auto& [arrival, member] : pods->second)
        failures += count_provisional || !member->provisional ? WeightOf(member->result) : 0;
    }
    return failures > policy().backoff_limit_per_index().value_or(0);
  }

  void CheckIndex(int64_t index) {
    if (index < completions() && !completed_.contains(index) && IsOutOfRetries(index, false))
      failed_indexes_.Insert(index);
  }

  void Notice(const Member& member, Plan& /*plan*/) override {
    if (by_index() && is_ours() && member.index >= 0 && member.result > Result::kSucceeded) BackOffIndex(member);
  }

  void BackOffIndex(const Member& failure) {
    const std::string retry = Cat(kIndexRetryStem, failure.index);
    const auto arrival = static_cast<int64_t>(failure.arrival);
    if (arrival <= notes_.Get(retry) || IsDone(failure.index)) return;
    const std::string backoffs = Cat(kIndexBackoffsStem, failure.index);
    notes_.Set(retry, arrival);
    notes_.Add(backoffs, 1);
    notes_.Arm(retry, Clock::kRetry, JobBackoffMs(notes_.Get(backoffs)));
  }

  // What the status counts beyond the pods that berth knows of, went before berth saw it.
  void CreditStatus() {
    if (const int64_t more = spec().failed() - failed(); more > 0) {
      notes_.Add(kFailed, more);
      notes_.Add(kFailuresMet, more);
    }
    if (!indexed() && spec().succeeded() > succeeded()) notes_.Add(kSucceeded, spec().succeeded() - succeeded());
    if (!indexed() || std::exchange(indexes_are_credited_, true)) return;
    const int64_t limit = std::min(completions(), kMaxCreditedIndexes);
    std::set<int64_t> words;
    for (const auto& [first, last] : schema::ParseIndexRanges(View(spec().completed_indexes()))) {
      for (int64_t index = first; index <= last && index < limit; ++index) {
        Complete(index);
        words.insert(index / 64);
      }
    }
    for (const int64_t word : words)
      notes_.Set(Cat(kCompletedWordStem, word), static_cast<int64_t>(completed_.WordAt(word)));
    for (const auto& [first, last] : schema::ParseIndexRanges(View(policy().failed_indexes()))) {
      for (int64_t index = first; index <= last && index < limit; ++index) {
        if (!IsDone(index)) notes_.Set(Cat(kIndexFailuresStem, index), kBeyondAnyLimit);
        CheckIndex(index);
      }
    }
  }

  // Whether that many seconds have passed since this was first asked. If not, the Job is reviewed when they have.
  bool HasWaited(std::string_view field, Clock clock, std::optional<int64_t> seconds) {
    const int64_t now = state_.Now(clock) + 1;
    if (notes_.Get(field) == 0) notes_.Set(field, now);
    const int64_t left_ms = notes_.Get(field) + 1000 * std::min(seconds.value_or(0), kLongestWaitSeconds) - now;
    seconds&& left_ms > 0 ? notes_.Arm(field, clock, left_ms) : notes_.Disarm(field);
    return seconds && left_ms <= 0;
  }

  bool IsPastDeadline() {
    if (spec().suspend()) {
      notes_.Disarm(kActiveSince);
      notes_.Set(kActiveSince, 0);
      notes_.Set(kWasSuspended, 1);
      return false;
    }
    if (notes_.Get(kActiveSince) == 0) notes_.Set(kStartedAt, state_.wall_seconds());
    return HasWaited(kActiveSince, Clock::kHold, policy().active_deadline_seconds());
  }

  JobEnd FindEnd() {
    if (spec().finished()) return kEndedElsewhere;
    if (!is_ours()) return kNotEnded;
    const bool late = IsPastDeadline();
    const bool restarts_count =
        OrEmpty(OrEmpty(spec().pod_template()).spec()).restart_policy() == fb::RestartPolicy::OnFailure;
    if (fatal_pods_ > 0 || notes_.Get(kFatal) != 0) return kPodFailurePolicy;
    if (failed() - provisional_pods_ > backoff_limit() ||
        (restarts_count && restarts_ >= std::max<int64_t>(backoff_limit(), 1))) {
      return kBackoffLimitExceeded;
    }
    if (late) return kDeadlineExceeded;
    if (failed_indexes_.size() > policy().max_failed_indexes().value_or(INT32_MAX)) return kMaxFailedIndexesExceeded;
    if (failed_indexes_.size() > 0 && failed_indexes_.size() + succeeded() >= completions()) return kFailedIndexes;
    if (succeeded() > 0 && std::ranges::any_of(goals_, [](const Goal& goal) { return goal.lacking <= 0; }))
      return kSuccessPolicy;
    const bool complete = is_work_queue() ? succeeded() > 0 && total().live == 0
                                          : std::max<int64_t>(succeeded(), spec().succeeded()) >= completions();
    return complete ? kCompletionsReached : kNotEnded;
  }

  void Decide(Plan& plan) override {
    int64_t end = notes_.Get(kEnd);
    if (is_ours() && end != kEndedElsewhere) CreditStatus();
    if (end == kNotEnded) {
      end = FindEnd();
      if (end == kNotEnded) return is_ours() ? Run(plan) : void();
      notes_.Set(kEnd, end);
      // The pods that a failure cuts short have failed too.
      if (!IsSuccess(end) && end != kEndedElsewhere) notes_.Add(kFailed, total().live);
      notes_.Disarm(kActiveSince);
      notes_.Disarm(kRetry);
    }
    if (end != kEndedElsewhere) {
      Dismiss(total().live, plan);
      if (total().live + total().leaving > 0) return;
      if (notes_.Get(kEndedAt) == 0) {
        notes_.Set(kEndedAt, std::max<int64_t>(state_.wall_seconds(), 1));
        actions_.Revisit(key_);
      }
    }
    const auto ttl = policy().ttl_seconds_after_finished();
    plan.expired = HasWaited(kFinishedSince, Clock::kRetry, ttl ? std::optional<int64_t>(*ttl) : std::nullopt);
  }

  void Dismiss(int64_t count, Plan& plan) const {
    for (const Pod* pod : order_.First(hash_, count)) plan.retire.push_back({pod, fb::EvictReason::ScaledDown});
  }

  void Run(Plan& plan) {
    const bool backing_off = !by_index() && BacksOff();
    int64_t wanted = spec().suspend() ? 0 : spec().parallelism().value_or(1);
    if (!is_work_queue()) {
      wanted = std::clamp<int64_t>(completions() - succeeded(), 0, wanted);
    } else if (succeeded() > 0) {
      // In a work queue, one success says that there is no more work to start.
      wanted = std::min(wanted, total().live);
    }
    if (indexed()) DismissSpareIndexes(plan);
    if (plan.retire.empty()) Dismiss(total().live - wanted, plan);
    // An eviction that would be one failure too many ends the Job only when it is done, but nothing starts meanwhile.
    if (backing_off || failed() > backoff_limit()) return;
    const int64_t missing = wanted - total().live - (policy().replaces_only_failed() ? total().leaving : 0);
    if (missing <= 0) return;
    indexed() ? StartIndexes(missing, plan) : plan.create.resize(missing);
  }

  bool BacksOff() {
    if (notes_.Get(kBackoffs) > 0 && succeeded() > notes_.Get(kSuccessesMet)) {
      notes_.Set(kBackoffs, 0);
      notes_.Disarm(kRetry);
    }
    const int64_t failures = failed() + notes_.Get(kIgnored) + ignored_pods_;
    if (const int64_t more = failures - notes_.Get(kFailuresMet); more > 0) {
      notes_.Add(kBackoffs, more);
      notes_.Set(kSuccessesMet, succeeded());
      notes_.Arm(kRetry, Clock::kRetry, JobBackoffMs(notes_.Get(kBackoffs)));
    }
    notes_.Set(kFailuresMet, failures);
    return notes_.IsArmed(kRetry);
  }

  // Leaves one pod for each index that is still to be done: the oldest that may be running, or else the oldest.
  void DismissSpareIndexes(Plan& plan) {
    for (auto index = unchecked_.begin(); index != unchecked_.end();) {
      std::vector<const Member*> live;
      if (const auto pods = by_index_.find(*index); pods != by_index_.end()) {
        for (const auto& [arrival, member] : pods->second) {
          if (member->live()) live.push_back(member);
        }
      }
      std::stable_partition(live.begin(), live.end(), [](const Member* member) { return member->stage > 0; });
      const size_t kept = *index < 0 || IsDone(*index) ? 0 : 1;
      for (size_t i = kept; i < live.size(); ++i) plan.retire.push_back({live[i]->pod, fb::EvictReason::ScaledDown});
      index = live.size() > kept ? std::next(index) : unchecked_.erase(index);
    }
  }

  bool NeedsPod(int64_t index) const {
    if (IsDone(index) || IsOutOfRetries(index, true)) return false;
    const auto pods = by_index_.find(index);
    return pods == by_index_.end() || std::ranges::none_of(pods->second, [&](const auto& entry) {
             return entry.second->live() ||
                    (entry.second->standing == Standing::kLeaving && policy().replaces_only_failed());
           });
  }

  // The lowest that need a pod. One that is backing off keeps its turn.
  void StartIndexes(int64_t count, Plan& plan) {
    for (auto index = gaps_.begin(); count > 0;) {
      if (index == gaps_.end()) {
        if (frontier_ >= completions()) break;
        index = gaps_.insert(frontier_++).first;
      }
      if (!NeedsPod(*index)) {
        index = gaps_.erase(index);
        continue;
      }
      if (!by_index() || !notes_.IsArmed(Cat(kIndexRetryStem, *index))) plan.create.push_back({.index = *index});
      --count;
      ++index;
    }
  }

  // Of the pods that are still there.
  int64_t succeeded_pods_ = 0;
  int64_t ignored_pods_ = 0;
  int64_t failed_pods_ = 0;
  int64_t fatal_pods_ = 0;
  int64_t provisional_pods_ = 0;
  int64_t restarts_ = 0;
  ScaleDownOrder order_{/*heeds_crowding=*/false};

  // An Indexed Job's. Its pods are by index, and then by arrival.
  std::map<int64_t, std::map<uint64_t, const Member*>> by_index_;
  IndexSet completed_;
  IndexSet failed_indexes_;
  std::vector<Goal> goals_;
  bool indexes_are_credited_ = false;
  // Those that may have a pod too many.
  std::set<int64_t> unchecked_;
  // Every index that needs a pod is in `gaps_`, or is `frontier_` or above.
  std::set<int64_t> gaps_;
  int64_t frontier_ = 0;
};

}  // namespace

std::unique_ptr<Keeper> MakeJobKeeper(const Keeper::Setup& setup) { return std::make_unique<JobKeeper>(setup); }

std::optional<JobOutcome> OutcomeOf(const State& state, const StoredObject& job) {
  const NoteReader notes(state, ManifestKeyOf(job), job.uid());
  const int64_t end = notes.Get(kEnd);
  if (end == kEndedElsewhere) return JobOutcome{!job.body<fb::Workload>().has_failed()};
  const int64_t time = notes.Get(kEndedAt);
  return time == 0 ? std::nullopt : std::optional(JobOutcome{IsSuccess(end), time});
}

}  // namespace berth::workloads
