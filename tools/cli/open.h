// Opens the store that the command line names.
#pragma once

#include <memory>

#include "berth/scheduler.h"
#include "schema/json/json.h"
#include "tools/cli/arguments.h"
#include "tools/output/manifests.h"
#include "tools/target/target.h"

namespace berth::cli {

// Options::host of this program.
inline constexpr std::string_view kProgramHost = "berth";

// --now, or else the present.
absl::StatusOr<Time> TimeOf(const Arguments& arguments);

// From --db, --now and --config. The clock stands still, so what a command decides does not depend on how long it
// takes.
absl::StatusOr<Options> OptionsOf(const Arguments& arguments, OpenMode mode);

// Each says so if the store needs `berth upgrade`.
absl::StatusOr<std::unique_ptr<Scheduler>> OpenScheduler(Options options);
absl::StatusOr<std::unique_ptr<Scheduler>> OpenScheduler(const Arguments& arguments, OpenMode mode);
// For the commands that change or try something, which a running host may have to do for them.
absl::StatusOr<std::unique_ptr<Target>> OpenTarget(const Options& options);
absl::StatusOr<std::unique_ptr<Target>> OpenTarget(const Arguments& arguments, OpenMode mode);

// Calls `look` with the store as it is, and again whenever one of its files has changed, until that fails (watch.cc).
absl::Status Watch(const Arguments& arguments, const std::function<absl::Status(const Scheduler&)>& look);

// For a command that decides. After a repair that lost the settings, nothing says whose store it is, or with which
// plugins it was scheduled: so this fails unless --take-over is given.
absl::Status CheckHasHost(const StoreInfo& store, const Arguments& arguments);

template <typename SchedulerOrTarget>
absl::StatusOr<schema::Json> GetManifest(const SchedulerOrTarget& scheduler, const ObjectRef& object) {
  const absl::StatusOr<Object> found = scheduler.Get(object);
  return found.ok() ? ManifestOf(*found) : found.status();
}

}  // namespace berth::cli
