#include "tools/cli/open.h"

#include <fstream>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/config/configuration.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/extender/http_extender.h"
#include "tools/output/terminal.h"

namespace berth::cli {
namespace {

void NoteUpgrade(const StoreInfo& store) {
  if (!store.needs_upgrade) return;
  Note("An earlier release wrote this store; `berth upgrade` puts the fields and kinds that it ignored into effect.");
}

}  // namespace

absl::StatusOr<Time> TimeOf(const Arguments& arguments) {
  Time time = Time::Now();
  if (arguments.now.empty()) return time;
  constexpr auto kLatest = std::chrono::duration_cast<std::chrono::seconds>(std::chrono::system_clock::duration::max());
  const absl::StatusOr<int64_t> seconds = schema::ParseTimestamp(arguments.now);
  if (!seconds.ok() || *seconds < 0 || *seconds >= kLatest.count()) {
    return UsageError(
        Cat("--now: \"", arguments.now, "\" is not a time from 1970 to 2261, such as 2030-01-31T12:00:00Z"));
  }
  time.wall = std::chrono::system_clock::time_point(std::chrono::seconds(*seconds));
  return time;
}

absl::StatusOr<Options> OptionsOf(const Arguments& arguments, OpenMode mode) {
  if (arguments.db.empty()) return UsageError("--db is empty");
  BERTH_ASSIGN_OR_RETURN(const Time now, TimeOf(arguments));
  Options options;
  options.directory = arguments.db;
  options.mode = mode;
  options.host = kProgramHost;
  options.if_foreign = IfForeign::kVisit;
  options.clock = [now] { return now; };
  // Lets the library count the time since the last command in this boot. --now stands for a time of the user's choice.
  if (arguments.now.empty()) std::ifstream("/proc/sys/kernel/random/boot_id") >> options.boot_id;
  options.deprovision_effects = true;
  options.resize_effects = true;
  options.device_claims = true;
  options.dry_run = arguments.dry_run;
  options.connect_extender = extender::ConnectHttpExtender;
  options.log = [](LogLevel level, std::string_view message) {
    if (level == LogLevel::kWarning) Note(Cat("warning: ", message));
    if (level == LogLevel::kError) NoteError(message);
  };
  if (!arguments.preset.empty()) options.configuration = Cat("preset: ", arguments.preset, "\n");
  if (!arguments.config.empty()) {
    BERTH_ASSIGN_OR_RETURN(options.configuration, ReadInput(arguments.config));
    // Open reads it too, but cannot name the file in an error.
    BERTH_RETURN_IF_ERROR(schema::ReadConfiguration(*options.configuration, arguments.config).status());
  }
  return options;
}

absl::StatusOr<std::unique_ptr<Scheduler>> OpenScheduler(Options options) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Scheduler> scheduler, Scheduler::Open(std::move(options)));
  NoteUpgrade(scheduler->info());
  return scheduler;
}

absl::StatusOr<std::unique_ptr<Scheduler>> OpenScheduler(const Arguments& arguments, OpenMode mode) {
  BERTH_ASSIGN_OR_RETURN(Options options, OptionsOf(arguments, mode));
  return OpenScheduler(std::move(options));
}

absl::StatusOr<std::unique_ptr<Target>> OpenTarget(const Options& options) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Target> target, Target::Open(options));
  NoteUpgrade(target->info());
  return target;
}

absl::StatusOr<std::unique_ptr<Target>> OpenTarget(const Arguments& arguments, OpenMode mode) {
  BERTH_ASSIGN_OR_RETURN(const Options options, OptionsOf(arguments, mode));
  return OpenTarget(options);
}

absl::Status CheckHasHost(const StoreInfo& store, const Arguments& arguments) {
  if (!store.host.empty() || arguments.take_over) return absl::OkStatus();
  return absl::FailedPreconditionError(
      Cat("a repair has lost the name and settings of the host of ", arguments.db,
          ". Start that host; or, if it was this command, give --take-over and any --config that it had"));
}

}  // namespace berth::cli
