// A host that does as a script says, on a clock of its own, and writes down what it sees.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <string>

#include "berth/scheduler.h"
#include "schema/json/json.h"
#include "tests/scenarios/host/script.h"
#include "tests/scenarios/host/stores.h"

namespace berth::test {

// A call that fails is output. A fault in the script, or a broken promise, is an exception.
class Host {
 public:
  explicit Host(Options options = {});

  std::string Do(const Directive& directive);
  // The output of all its directives.
  std::string Run(std::string_view script);
  // A crash that leaves no trace in the output but for marks of repeats. Does nothing while a batch is being made.
  void CrashUnseen();

  Scheduler& scheduler() { return *scheduler_; }

 private:
  using Words = std::span<const std::string>;

  // Each does the directive if it is of its sort.
  bool Change(const std::string& verb, Words words, const std::string& body);
  std::optional<std::string> Drive(const std::string& verb, Words words, const std::string& body);
  std::optional<std::string> Look(const std::string& verb, Words words);

  void Open();
  void Restart();
  void SetOption(const std::string& option);
  void ApplyShorthand(const std::string& kind, Words words, bool update);
  void Settle(Outcome outcome, Words names);
  std::string CommitUnlessBatching();
  std::string Step(size_t max_attempts = SIZE_MAX);
  std::string NewWaits();
  std::string RunToRest();
  std::string Sleep(std::chrono::milliseconds duration);
  std::string Drain(const std::string& node, const DrainOptions& options);

  Options options_;
  Time now_;
  std::shared_ptr<storage::Store> store_ = NewMemoryStore();
  std::unique_ptr<Scheduler> scheduler_;

  Batch batch_;
  bool batching_ = false;
  // As last applied, by kind and name.
  std::map<std::pair<std::string, std::string>, schema::Json> drafts_;
  // The latest for each pod and claim.
  std::map<std::string, Effect> offered_;
  std::set<EffectId> offered_since_open_;
  std::set<EffectId> shown_;
  // By UID.
  std::map<std::string, std::string> last_wait_;
  std::optional<std::chrono::milliseconds> again_in_;
  uint64_t commits_counted_ = 0;
};

}  // namespace berth::test
