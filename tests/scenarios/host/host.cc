#include "tests/scenarios/host/host.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/time/time.h>

#include "schema/base/text.h"
#include "tests/scenarios/host/looking.h"
#include "tests/scenarios/host/shorthand.h"

namespace berth::test {
namespace {

using std::chrono::milliseconds;

// 2030-01-01.
constexpr std::chrono::seconds kFirstDay{1'893'456'000};
// More than any scenario needs, so that a scheduler that spins fails the test and does not hang it.
constexpr int kMaxRounds = 10'000;

milliseconds DurationOf(const std::string& text) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration)) throw std::invalid_argument(text + " is not a duration");
  return absl::ToChronoMilliseconds(duration);
}

const std::string& WordAt(std::span<const std::string> words, size_t index) {
  if (index >= words.size()) throw std::invalid_argument("the directive needs more words");
  return words[index];
}

bool Has(std::span<const std::string> words, std::string_view word) { return std::ranges::count(words, word) > 0; }

}  // namespace

Host::Host(Options options) : options_(std::move(options)), now_{std::chrono::system_clock::time_point(kFirstDay)} {
  options_.clock = [this] { return now_; };
  Open();
}

void Host::Open() {
  // If the options are refused, the scheduler that was there goes on.
  scheduler_ = Must(OpenOn(store_, options_));
  offered_since_open_.clear();
}

void Host::Restart() {
  now_.monotonic = {};
  Open();
}

void Host::CrashUnseen() {
  if (batching_) return;
  const std::string before = ShowEverything(*scheduler_);
  Restart();
  const std::string after = ShowEverything(*scheduler_);
  if (after != before) throw std::logic_error(Cat("a crash changed\n", before, "into\n", after));
}

std::string Host::Run(std::string_view script) {
  const std::vector<Scenario> scenarios = ParseScenarios(script);
  std::string output;
  for (const Directive& directive : scenarios.front().directives) output += Do(directive);
  return output;
}

std::string Host::Do(const Directive& directive) {
  const std::string& verb = WordAt(directive.words, 0);
  const Words words = Words(directive.words).subspan(1);
  try {
    if (Change(verb, words, directive.body)) return CommitUnlessBatching();
    if (std::optional<std::string> output = Drive(verb, words, directive.body)) return *output;
    if (std::optional<std::string> output = Look(verb, words)) return *output;
  } catch (const CallFailed& error) {
    return Cat("error ", error.what(), "\n");
  }
  throw std::invalid_argument(verb + " is not a directive");
}

bool Host::Change(const std::string& verb, Words words, const std::string& body) {
  if (IsKindWord(verb)) {
    ApplyShorthand(verb, words, false);
  } else if (verb == "update") {
    const std::string& kind = WordAt(words, 0);
    ApplyShorthand(kind, words.subspan(1), true);
  } else if (verb == "apply") {
    // The commit gives the error.
    batch_.Apply(body).IgnoreError();
  } else if (verb == "delete") {
    const DeleteOptions how{.force = Has(words, "force"), .cascade = Has(words, "cascade")};
    for (const std::string& name : ExpandNames(WordAt(words, 1))) batch_.Delete(RefTo(words[0], name), {}, how);
  } else if (verb == "done" || verb == "refuse" || verb == "sent") {
    Settle(verb == "done" ? Outcome::kDone : verb == "sent" ? Outcome::kSent : Outcome::kRefused, words);
  } else if (verb == "begin" || verb == "commit") {
    batching_ = verb == "begin";
  } else {
    return false;
  }
  return true;
}

std::optional<std::string> Host::Drive(const std::string& verb, Words words, const std::string& body) {
  if (verb == "step") return words.empty() ? Step() : Step(std::stoul(words[0]));
  if (verb == "run") return RunToRest();
  if (verb == "sleep") return Sleep(DurationOf(WordAt(words, 0)));
  if (verb == "drain") return Drain(WordAt(words, 0), {Has(words, "force"), Has(words, "delete-emptydir-data")});
  if (verb == "evict") {
    Must(scheduler_->Evict(RefTo("pod", WordAt(words, 0))));
  } else if (verb == "cordon" || verb == "uncordon") {
    Must(scheduler_->Cordon(WordAt(words, 0), verb == "cordon"));
  } else if (verb == "allow") {
    Must(scheduler_->Allow(RefTo("pod", WordAt(words, 0)), WordAt(words, 1)));
  } else if (verb == "reject") {
    Must(scheduler_->Reject(RefTo("pod", WordAt(words, 0)), WordAt(words, 1), "the host says no"));
  } else if (verb == "jump") {
    now_.wall += DurationOf(WordAt(words, 0));
  } else if (verb == "crash") {
    if (!words.empty()) now_.wall += DurationOf(words[0]);
    Restart();
    shown_.clear();
  } else if (verb == "option") {
    SetOption(WordAt(words, 0));
    Open();
  } else if (verb == "configure") {
    options_.configuration = "apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n" + body;
    const absl::Cleanup use_the_stored_one = [&] { options_.configuration.reset(); };
    Open();
  } else {
    return std::nullopt;
  }
  return "";
}

std::optional<std::string> Host::Look(const std::string& verb, Words words) {
  const Scheduler& scheduler = *scheduler_;
  if (verb == "pods") return ShowPods(scheduler);
  if (verb == "status") return ShowStatus(scheduler, WordAt(words, 0));
  if (verb == "effects") return ShowEffects(scheduler);
  if (verb == "usage") return ShowUsage(scheduler, WordAt(words, 0));
  if (verb == "groups") return ShowGroups(scheduler);
  if (verb == "history") return ShowHistory(scheduler, WordAt(words, 0));
  if (verb == "explain" && !words.empty()) return ShowExplanation(scheduler, words[0], words.subspan(1));
  if (verb == "get" && words.size() > 2) return ShowFields(scheduler, RefTo(words[0], words[1]), words.subspan(2));
  if (verb == "list") {
    std::string names;
    for (const Object& object : Must(scheduler.List({WordAt(words, 0), "", absl::StrJoin(words.subspan(1), " ")}))) {
      names += ShortName(object.ref) + "\n";
    }
    return names;
  }
  if (verb != "commits") return std::nullopt;
  const uint64_t counted = std::exchange(commits_counted_, scheduler.info().commit_number);
  return Cat(commits_counted_ - counted, "\n");
}

void Host::SetOption(const std::string& option) {
  if (option.starts_with("ttl=")) {
    options_.assumed_ttl = DurationOf(option.substr(4));
  } else if (option == "no-controllers") {
    options_.workload_controllers = options_.volume_controller = options_.budget_controller = false;
  } else if (option == "deprovision") {
    options_.deprovision_effects = true;
  } else if (option == "visitor" || option == "owner") {
    options_.host = option == "visitor" ? "visitor" : "host";
    options_.if_foreign = IfForeign::kVisit;
  } else if (option == "api-server") {
    options_.admission = options_.workload_controllers = options_.volume_controller = options_.budget_controller =
        false;
  } else {
    throw std::invalid_argument(option + " is not an option");
  }
}

void Host::ApplyShorthand(const std::string& kind, Words words, bool update) {
  for (const std::string& name : ExpandNames(WordAt(words, 0))) {
    schema::Json& draft = update ? drafts_.at({kind, name}) : drafts_[{kind, name}] = NewDraft(kind, name);
    AddFields(kind, words.subspan(1), draft);
    batch_.Apply(ManifestOf(draft)).IgnoreError();
  }
}

void Host::Settle(Outcome outcome, Words names) {
  if (names.empty()) {
    for (const Effect& effect : Must(scheduler_->OpenEffects())) batch_.Settle(effect.id, outcome);
    return;
  }
  for (const std::string& name : ExpandNames(names[0])) {
    if (!offered_.contains(name)) throw std::invalid_argument("no effect has been offered for " + name);
    batch_.Settle(offered_.at(name).id, outcome, absl::StrJoin(names.subspan(1), " "));
  }
}

std::string Host::CommitUnlessBatching() {
  if (batching_) return "";
  const CommitResult result = Must(scheduler_->Commit(std::exchange(batch_, {})));
  std::string output = result.already_closed.empty() ? "" : Cat(result.already_closed.size(), " already closed\n");
  for (const ObjectRef& object : result.terminating) output += Cat("terminating ", ShortName(object), "\n");
  for (const std::string& warning : result.warnings) output += Cat("warning: ", warning, "\n");
  return output;
}

std::string Host::Step(size_t max_attempts) {
  const StepResult step = Must(scheduler_->Step(now_, std::min<size_t>(max_attempts, kMaxRounds)));
  if (max_attempts == SIZE_MAX && step.again_in == milliseconds(0)) throw std::logic_error("the step does not end");
  again_in_ = step.again_in;
  std::string output;
  for (const Effect& effect : step.effects) {
    if (!offered_since_open_.insert(effect.id).second) throw std::logic_error("offered twice: " + LineOf(effect));
    if (!shown_.insert(effect.id).second) {
      if (!effect.repeat) throw std::logic_error("not marked as a repeat: " + LineOf(effect));
      continue;
    }
    offered_[SubjectOf(effect)] = effect;
    output += LineOf(effect) + "\n";
  }
  for (const Effect& effect : Must(scheduler_->OpenEffects())) {
    if (!offered_since_open_.contains(effect.id)) throw std::logic_error("never offered: " + LineOf(effect));
  }
  return output + NewWaits();
}

// Pods that have been tried since the last step and still wait, or whose reason has changed. If only the nodes'
// verdicts have, without an attempt, the line begins with "now".
std::string Host::NewWaits() {
  std::vector<std::pair<std::pair<std::string, std::string>, std::string>> names_by_reason;
  for (const PodStatus& pod : Must(scheduler_->ListPodStatus())) {
    if (pod.message.empty()) continue;
    const std::string nominated = pod.nominated_node.empty() ? "" : Cat(" (nominated ", pod.nominated_node, ")");
    const std::string reason = Cat(nominated, ": ", Brief(pod.message));
    const bool diagnosed = pod.message.find("nodes are available") != std::string::npos;
    const std::string attempt = Cat(pod.attempts, nominated, diagnosed ? " diagnosed" : "", "\n");
    const std::string before = std::exchange(last_wait_[pod.uid], attempt + reason);
    if (before == attempt + reason) continue;
    const std::pair<std::string, std::string> line(diagnosed && before.starts_with(attempt) ? "now" : "wait", reason);
    if (names_by_reason.empty() || names_by_reason.back().first != line) names_by_reason.emplace_back(line, "");
    names_by_reason.back().second += " " + ShortName(pod.pod);
  }
  std::string output;
  for (const auto& [line, names] : names_by_reason) output += Cat(line.first, names, line.second, "\n");
  return output;
}

std::string Host::RunToRest() {
  std::string output;
  for (int round = 0; round < kMaxRounds; ++round) {
    output += Step();
    Batch batch;
    for (const Effect& effect : Must(scheduler_->OpenEffects())) {
      if (effect.type != EffectType::kProvision) batch.Settle(effect.id, Outcome::kDone);
    }
    if (batch.empty()) return output;
    Must(scheduler_->Commit(std::move(batch)));
  }
  throw std::logic_error("the effects do not end");
}

std::string Host::Sleep(milliseconds duration) {
  std::string output = Step();
  for (milliseconds slept{0}; slept < duration;) {
    const milliseconds nap = std::min(again_in_.value_or(duration), duration - slept);
    const bool asked_for = again_in_ == nap;
    slept += nap;
    now_.wall += nap;
    now_.monotonic += nap;
    const std::string lines = Step();
    if (!lines.empty() && !asked_for) throw std::logic_error("no step was asked for, and yet: " + lines);
    for (const absl::string_view line : absl::StrSplit(lines, '\n', absl::SkipEmpty())) {
      output += Cat("+", absl::FormatDuration(absl::FromChrono(slept)), " ", line, "\n");
    }
  }
  return output;
}

std::string Host::Drain(const std::string& node, const DrainOptions& options) {
  const DrainResult result = Must(scheduler_->Drain(node, options));
  std::string output;
  for (const ObjectRef& pod : result.evicting) output += Cat("evicting ", ShortName(pod), "\n");
  for (const auto& [pod, cause] : result.blocked) output += Cat("blocked ", ShortName(pod), ": ", cause, "\n");
  return output;
}

}  // namespace berth::test
