// The commands that look after a store.

#include <absl/strings/numbers.h>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

std::string StoreContents(const Scheduler& scheduler) {
  const Metrics metrics = scheduler.metrics();
  return Cat("commit ", scheduler.info().commit_number, ", ", Counted(metrics.nodes, "node"), ", ",
             Counted(metrics.pods, "pod"), ", ", Counted(metrics.open_effects, "open effect"));
}

void PrintHowToResume(const std::string& directory) {
  PrintLine(Cat("It is paused. Apply what is really running, then run `berth resume --db ", directory, "`."));
}

}  // namespace

absl::Status RunCheck(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> problems, scheduler->Check());
  for (const std::string& problem : problems) PrintLine(problem);
  if (!problems.empty()) {
    return absl::DataLossError(Cat(arguments.db, " has ", Counted(problems.size(), "problem"),
                                   "; restore a backup, or run `berth repair NEW_DIR`"));
  }
  const StoreInfo info = scheduler->info();
  PrintLine(Cat(arguments.db, " is sound: ", StoreContents(*scheduler), "."));
  PrintLine(Cat(info.host.empty() ? "It has no host yet" : Cat("Its host is \"", info.host, "\""), "; format ",
                info.format_version, ", epoch ", info.epoch, "."));
  if (info.paused) PrintHowToResume(arguments.db);
  return absl::OkStatus();
}

absl::Status RunBackup(const Arguments& arguments) {
  const std::string& directory = arguments.words.front();
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_RETURN_IF_ERROR(
      scheduler->Backup(directory, {.without_secrets = arguments.without_secrets, .replace = arguments.replace}));
  PrintLine(Cat("Copied ", arguments.db, " to ", directory, ": ", StoreContents(*scheduler), "."));
  return absl::OkStatus();
}

absl::Status RunRestore(const Arguments& arguments) {
  const std::string& backup = arguments.words.front();
  RestoreOptions options;
  if (!absl::SimpleAtoi(arguments.after_epoch, &options.after_epoch))
    return UsageError(Cat("--after-epoch: \"", arguments.after_epoch, "\" is not a whole number below ", UINT32_MAX));
  BERTH_RETURN_IF_ERROR(Scheduler::Restore(backup, arguments.db, options));
  PrintLine(Cat("Restored ", arguments.db, " from ", backup, "."));
  PrintHowToResume(arguments.db);
  return absl::OkStatus();
}

absl::Status RunRepair(const Arguments& arguments) {
  const std::string& directory = arguments.words.front();
  BERTH_ASSIGN_OR_RETURN(const std::vector<std::string> losses, Scheduler::Repair(arguments.db, directory));
  PrintLine(Cat("Saved what could be read of ", arguments.db, " in ", directory, "."));
  PrintLine(losses.empty() ? "Nothing was lost." : "Lost:");
  for (const std::string& loss : losses) PrintLine("  " + loss);
  PrintHowToResume(directory);
  return absl::OkStatus();
}

absl::Status RunResume(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  if (!target->info().paused) {
    PrintLine(Cat(arguments.db, " is not paused."));
    return absl::OkStatus();
  }
  BERTH_RETURN_IF_ERROR(target->Resume());
  PrintLine(Cat("Resumed ", arguments.db, "."));
  return absl::OkStatus();
}

absl::Status RunConfigure(const Arguments& arguments) {
  if (arguments.clear != (arguments.config.empty() && arguments.preset.empty()))
    return UsageError("give either --config, --preset or --clear");
  BERTH_ASSIGN_OR_RETURN(Options options, OptionsOf(arguments, OpenMode::kMustExist));
  if (arguments.clear) options.configuration = "";
  options.store_configuration = true;
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(std::move(options)));
  if (scheduler->info().host.empty())
    return absl::FailedPreconditionError("a repair has lost this store's settings; its host will store its own");
  PrintLine(Cat(arguments.clear ? "Cleared" : "Replaced", " the configuration of ", arguments.db, "."));
  return absl::OkStatus();
}

absl::Status RunUpgrade(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const Options options, OptionsOf(arguments, OpenMode::kMustExist));
  BERTH_ASSIGN_OR_RETURN(const auto target, Target::Open(options));
  const bool needed = target->info().needs_upgrade;
  BERTH_ASSIGN_OR_RETURN(const UpgradeResult result, target->Upgrade());
  if (arguments.structured()) {
    PrintDocument(schema::Json::Object({{"updated", result.updated}, {"invalid", JsonArrayOf(result.invalid)}}),
                  arguments.output);
    return absl::OkStatus();
  }
  PrintLine(needed ? Cat("Upgraded ", arguments.db, ": ", Counted(result.updated, "object"), " updated.")
                   : Cat(arguments.db, " is up to date."));
  if (!result.invalid.empty()) PrintLine("These are invalid, and stay as they were until they are applied again:");
  for (const std::string& fault : result.invalid) PrintLine("  " + fault);
  return absl::OkStatus();
}

}  // namespace berth::cli
