#include "tools/cli/open.h"

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/config/configuration.h"
#include "tools/cli/commands.h"
#include "tools/cli/http_extender.h"
#include "tools/cli/input.h"
#include "tools/cli/terminal.h"

namespace berth::cli {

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
  options.connect_extender = ConnectHttpExtender;
  options.log = [](LogLevel level, std::string_view message) {
    if (level != LogLevel::kInfo) Note(Cat(level == LogLevel::kError ? "error: " : "warning: ", message));
  };
  if (!arguments.config.empty()) {
    BERTH_ASSIGN_OR_RETURN(options.configuration, ReadInput(arguments.config));
    // Open reads it too, but cannot name the file in an error.
    BERTH_RETURN_IF_ERROR(schema::ReadConfiguration(*options.configuration, arguments.config).status());
  }
  return options;
}

absl::StatusOr<SchedulerPtr> OpenScheduler(Options options) {
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Scheduler> scheduler, Scheduler::Open(std::move(options)));
  return SchedulerPtr(scheduler.release());
}

absl::StatusOr<SchedulerPtr> OpenScheduler(const Arguments& arguments, OpenMode mode) {
  BERTH_ASSIGN_OR_RETURN(Options options, OptionsOf(arguments, mode));
  return OpenScheduler(std::move(options));
}

absl::StatusOr<schema::Json> ManifestOf(const Object& object) {
  BERTH_ASSIGN_OR_RETURN(schema::Json manifest, schema::Json::Parse(object.json));
  HideSecretData(manifest);
  return manifest;
}

absl::StatusOr<schema::Json> GetManifest(const Scheduler& scheduler, const ObjectRef& object) {
  BERTH_ASSIGN_OR_RETURN(const Object found, scheduler.Get(object));
  return ManifestOf(found);
}

void HideSecretData(schema::Json& manifest) {
  if (manifest.At("kind").text() != "Secret") return;
  manifest.Erase("data");
  manifest.Erase("stringData");
  // kubectl and other tools keep a copy of the whole object in an annotation.
  manifest["metadata"].Erase("annotations");
}

}  // namespace berth::cli
