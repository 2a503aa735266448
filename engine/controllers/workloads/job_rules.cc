#include "engine/controllers/workloads/job_rules.h"

#include <algorithm>

namespace berth::workloads {
namespace {

bool MatchesFailure(const fb::FailureRule& rule, const cluster::Pod& pod, bool disrupted) {
  const auto& codes = Each(rule.exit_codes());
  for (const fb::ContainerStatus* container : Each(pod.trouble->containers())) {
    const int32_t code = container->exit_code().value_or(0);
    const bool named = View(rule.container()).empty() || View(rule.container()) == View(container->name());
    const bool listed = std::find(codes.begin(), codes.end(), code) != codes.end();
    if (codes.size() > 0 && code != 0 && named && listed != rule.not_in()) return true;
  }
  const auto& patterns = Each(rule.conditions());
  return std::any_of(patterns.begin(), patterns.end(), [&](const fb::Label* pattern) {
    const bool implied = disrupted && View(pattern->key()) == "DisruptionTarget";
    return (implied ? "True" : FindLabel(pod.trouble->conditions(), View(pattern->key()))) == View(pattern->value());
  });
}

}  // namespace

uint64_t IndexSet::WordAt(int64_t number) const {
  const auto word = words_.find(number);
  return word == words_.end() ? 0 : word->second;
}

bool IndexSet::Insert(int64_t index) {
  if (contains(index)) return false;
  words_[index / 64] |= uint64_t{1} << index % 64;
  ++size_;
  return true;
}

std::string IndexSet::Format() const {
  std::string text;
  int64_t first = 0;
  for (const auto& [number, bits] : words_) {
    for (int64_t index = number * 64; index < (number + 1) * 64; ++index) {
      if (!contains(index)) continue;
      if (index == 0 || !contains(index - 1)) first = index;
      if (contains(index + 1)) continue;
      text += Cat(text.empty() ? "" : ",", first, index == first ? "" : Cat(index == first + 1 ? "," : "-", index));
    }
  }
  return text;
}

Result JudgeFailure(const fb::JobPolicy& policy, const cluster::Pod& pod, bool disrupted) {
  for (const fb::FailureRule* rule : Each(policy.failure_rules())) {
    if (!MatchesFailure(*rule, pod, disrupted)) continue;
    if (rule->action() == fb::FailureAction::Ignore) return Result::kIgnored;
    if (rule->action() == fb::FailureAction::FailJob) return Result::kFailsJob;
    return rule->action() == fb::FailureAction::FailIndex ? Result::kFailsIndex : Result::kFailed;
  }
  return Result::kFailed;
}

int64_t JobBackoffMs(int64_t failures) {
  return std::min<int64_t>(int64_t{10'000} << std::clamp<int64_t>(failures - 1, 0, 6), 360'000);
}

}  // namespace berth::workloads
