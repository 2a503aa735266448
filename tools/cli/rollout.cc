// `berth scale` and `berth rollout`. Like `apply`, they change the workload and do not schedule.

#include <absl/strings/numbers.h>

#include <functional>
#include <map>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using WorkloadAction = std::function<absl::Status(Scheduler&, const ObjectRef&)>;

// Finds them all before it changes any.
absl::Status ForEachWorkload(const Arguments& arguments, OpenMode mode, std::string_view done,
                             const WorkloadAction& action) {
  if (arguments.words.empty()) return UsageError("name a workload, such as deployment/web");
  BERTH_ASSIGN_OR_RETURN(std::vector<ObjectRef> workloads, NamedObjects(arguments));
  if (workloads.empty()) return UsageError("name a workload, such as deployment/web");
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, mode));
  for (ObjectRef& workload : workloads) {
    BERTH_ASSIGN_OR_RETURN(const Object found, scheduler->Get(workload));
    workload = found.ref;
  }
  for (const ObjectRef& workload : workloads) {
    BERTH_RETURN_IF_ERROR(action(*scheduler, workload));
    if (!done.empty()) PrintLine(Cat(done, " ", workload.kind, " ", FullName(workload), "."));
  }
  return absl::OkStatus();
}

absl::Status PrintRolloutStatus(const Scheduler& scheduler, const ObjectRef& workload) {
  BERTH_ASSIGN_OR_RETURN(const RolloutStatus status, scheduler.GetRolloutStatus(workload));
  if (status.state == RolloutStatus::State::kDeadlineExceeded) return absl::FailedPreconditionError(status.message);
  PrintLine(status.message);
  return status.state == RolloutStatus::State::kComplete ? absl::OkStatus()
                                                         : absl::FailedPreconditionError("the rollout is not complete");
}

absl::Status PrintRevisions(const Scheduler& scheduler, const ObjectRef& workload, int64_t only) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Revision> revisions, scheduler.ListRevisions(workload));
  Table table({"REVISION", "CHANGE-CAUSE"});
  for (const Revision& revision : revisions) {
    table.Add({Cat(revision.number), OrDash(revision.change_cause)});
    if (revision.number != only || revision.template_json.empty()) continue;
    BERTH_ASSIGN_OR_RETURN(const schema::Json pod_template, schema::Json::Parse(revision.template_json));
    PrintDocument(pod_template, Output::kYaml);
    return absl::OkStatus();
  }
  if (only != 0)
    return absl::NotFoundError(Cat(workload.kind, " ", FullName(workload), " has kept no revision ", only));
  table.Print();
  return absl::OkStatus();
}

}  // namespace

absl::Status RunScale(const Arguments& arguments) {
  int replicas = 0;
  if (!absl::SimpleAtoi(arguments.replicas, &replicas) || replicas < 0)
    return UsageError("--replicas is required, and must be a whole number of 0 or more");
  return ForEachWorkload(arguments, OpenMode::kMustExist, "Scaled",
                         [&](Scheduler& scheduler, const ObjectRef& ref) { return scheduler.Scale(ref, replicas); });
}

absl::Status RunRollout(const Arguments& arguments) {
  int64_t revision = 0;
  if (!absl::SimpleAtoi(arguments.revision, &revision) || revision < 0)
    return UsageError(Cat("\"", arguments.revision, "\" is not the number of a revision"));
  struct Verb {
    // Empty if it only looks.
    std::string_view done;
    WorkloadAction action;
  };
  const std::map<std::string, Verb> verbs = {
      {"status", {"", PrintRolloutStatus}},
      {"history", {"", [&](Scheduler& s, const ObjectRef& ref) { return PrintRevisions(s, ref, revision); }}},
      {"undo", {"Rolled back", [&](Scheduler& s, const ObjectRef& ref) { return s.UndoRollout(ref, revision); }}},
      {"restart", {"Restarted", [](Scheduler& s, const ObjectRef& ref) { return s.RestartRollout(ref); }}},
      {"pause", {"Paused", [](Scheduler& s, const ObjectRef& ref) { return s.PauseRollout(ref, true); }}},
      {"resume", {"Resumed", [](Scheduler& s, const ObjectRef& ref) { return s.PauseRollout(ref, false); }}}};
  const auto verb = verbs.find(arguments.words.front());
  if (verb == verbs.end())
    return UsageError(Cat("\"", arguments.words.front(), "\" is not status, history, undo, restart, pause or resume"));
  Arguments rest = arguments;
  rest.words.erase(rest.words.begin());
  const auto& [done, action] = verb->second;
  return ForEachWorkload(rest, done.empty() ? OpenMode::kReadOnly : OpenMode::kMustExist, done, action);
}

}  // namespace berth::cli
