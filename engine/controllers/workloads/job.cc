#include "engine/controllers/workloads/job.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <bit>

#include "engine/controllers/workloads/planners.h"

namespace berth::workloads {
namespace {

constexpr int kDefaultBackoffLimit = 6;
// Bounds what a few bytes of status can cost.
constexpr uint32_t kMaxCreditedIndexes = 1'000'000;

bool IsIndexed(const fb::Workload& job) { return job.completion_mode() == fb::CompletionMode::Indexed; }
int64_t IndexLimit(const fb::Workload& job) { return job.completions().value_or(job.parallelism().value_or(1)); }

bool HasIndex(const IndexWords& words, int64_t index) {
  const auto word = words.find(index / 64);
  return word != words.end() && (static_cast<uint64_t>(word->second) >> index % 64 & 1) != 0;
}

void AddIndex(IndexWords& words, int64_t index) {
  words[index / 64] |= static_cast<int64_t>(uint64_t{1} << index % 64);
}

int64_t CountIndexesBelow(const IndexWords& words, int64_t limit) {
  int64_t count = 0;
  for (const auto& [number, bits] : words) {
    const int64_t width = std::clamp<int64_t>(limit - number * 64, 0, 64);
    count += width == 0 ? 0 : std::popcount(static_cast<uint64_t>(bits) << (64 - width));
  }
  return count;
}

// Nothing if it has none, or one out of range.
std::optional<int64_t> CompletionIndexOf(const fb::Workload& job, const Pod& pod) {
  uint32_t index = 0;
  const std::string_view text = FindLabel(pod.shape->record().annotations(), kCompletionIndex).value_or("");
  if (!absl::SimpleAtoi(ToAbsl(text), &index) || index >= IndexLimit(job)) return std::nullopt;
  return index;
}

// From "1,3-5", in rising order. What is not such a range is passed over.
void AddIndexRanges(std::string_view ranges, IndexWords& words) {
  uint32_t next = 0;
  for (const absl::string_view range : absl::StrSplit(ToAbsl(ranges), ',')) {
    uint32_t first = 0;
    uint32_t last = 0;
    if (!absl::SimpleAtoi(range.substr(0, range.find('-')), &first) ||
        !absl::SimpleAtoi(range.substr(range.find('-') + 1), &last)) {
      continue;
    }
    for (next = std::max(next, first); next <= last && next < kMaxCreditedIndexes; ++next) AddIndex(words, next);
  }
}

// What the status counts beyond the pods that berth knows of, went before berth saw it.
Notes CreditStatus(Workload& job) {
  const fb::Workload& spec = job.spec();
  const Notes known = ProgressOf(job);
  job.notes.failed += std::max<int64_t>(spec.failed() - known.failed, 0);
  if (IsIndexed(spec)) {
    AddIndexRanges(View(spec.completed_indexes()), job.notes.completed);
  } else {
    job.notes.succeeded += std::max<int64_t>(spec.succeeded() - known.succeeded, 0);
  }
  return ProgressOf(job);
}

JobEnd EndOf(const fb::Workload& job, const Notes& progress, bool has_live_pods) {
  if (job.finished()) return kEndedElsewhere;
  const bool counted = job.completions() || IsIndexed(job);
  if (counted ? std::max<int64_t>(progress.succeeded, job.succeeded()) >= IndexLimit(job)
              : progress.succeeded > 0 && !has_live_pods) {
    return kComplete;
  }
  return progress.failed > job.backoff_limit().value_or(kDefaultBackoffLimit) ? kBackoffLimitExceeded : kNotEnded;
}

// Leaves one pod for each index that is still to be done. Returns the indexes that need no new pod.
IndexWords RetireSpareIndexes(const Workload& job, IndexWords taken, std::vector<const Pod*>& live, Plan& plan) {
  // Of two pods with one index, the one that may be running stays.
  std::ranges::stable_partition(live, [](const Pod* pod) { return pod->may_be_running(); });
  std::vector<const Pod*> kept;
  for (const Pod* pod : live) {
    const std::optional<int64_t> index = CompletionIndexOf(job.spec(), *pod);
    if (!index || HasIndex(taken, *index)) {
      plan.retire.push_back({pod, fb::EvictReason::ScaledDown});
    } else {
      AddIndex(taken, *index);
      kept.push_back(pod);
    }
  }
  live = std::move(kept);
  for (const Pod* pod : job.pods) {
    if (pod->finished() || !pod->terminating()) continue;
    if (const std::optional<int64_t> index = CompletionIndexOf(job.spec(), *pod)) AddIndex(taken, *index);
  }
  return taken;
}

}  // namespace

void CountFinishedPod(const fb::Workload& job, const Pod& pod, Notes& notes) {
  if (pod.phase == fb::PodPhase::Failed) {
    // A pod that is stopped at berth's request has not failed by itself.
    notes.failed += pod.evict_effect == 0 ? 1 : 0;
  } else if (!IsIndexed(job)) {
    ++notes.succeeded;
  } else if (const std::optional<int64_t> index = CompletionIndexOf(job, pod)) {
    AddIndex(notes.completed, *index);
  }
}

Notes ProgressOf(const Workload& job) {
  Notes progress = job.notes;
  for (const Pod* pod : job.pods) {
    if (pod->finished()) CountFinishedPod(job.spec(), *pod, progress);
  }
  if (IsIndexed(job.spec())) progress.succeeded = CountIndexesBelow(progress.completed, IndexLimit(job.spec()));
  return progress;
}

std::string FormatIndexes(const IndexWords& words) {
  std::string text;
  int64_t first = 0;
  for (const auto& [number, bits] : words) {
    for (int64_t index = number * 64; index < (number + 1) * 64; ++index) {
      if (!HasIndex(words, index)) continue;
      if (index == 0 || !HasIndex(words, index - 1)) first = index;
      if (!HasIndex(words, index + 1))
        text += Cat(text.empty() ? "" : ",", first, index > first ? Cat("-", index) : "");
    }
  }
  return text;
}

Plan PlanJob(Workload& workload) {
  const fb::Workload& job = workload.spec();
  const Notes progress = CreditStatus(workload);
  std::vector<const Pod*> live;
  std::ranges::copy_if(workload.pods, std::back_inserter(live), [](const Pod* pod) { return IsLive(*pod); });
  if (workload.notes.end == kNotEnded) workload.notes.end = EndOf(job, progress, !live.empty());
  Plan plan{.failures = progress.failed};
  if (workload.notes.end == kEndedElsewhere) return plan;

  int64_t wanted = workload.notes.end != kNotEnded || job.suspend() ? 0 : job.parallelism().value_or(1);
  if (job.completions() || IsIndexed(job)) {
    wanted = std::clamp<int64_t>(IndexLimit(job) - progress.succeeded, 0, wanted);
  } else if (progress.succeeded > 0) {
    // In a work queue, one success says that there is no more work to start.
    wanted = std::min(wanted, std::ssize(live));
  }
  const IndexWords taken = IsIndexed(job) ? RetireSpareIndexes(workload, progress.completed, live, plan) : IndexWords();
  ScaleDown(live, wanted, Revision(workload), plan);

  const int64_t missing = wanted - std::ssize(live);
  const bool retry = progress.failed > 0;
  if (!IsIndexed(job)) plan.create.resize(missing, {.retry = retry});
  for (int64_t index = 0; std::ssize(plan.create) < missing && index < IndexLimit(job); ++index) {
    if (!HasIndex(taken, index)) plan.create.push_back({.index = index, .retry = retry});
  }
  return plan;
}

}  // namespace berth::workloads
