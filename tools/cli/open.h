// Opens the store that the command line names.
#pragma once

#include <memory>

#include "berth/scheduler.h"
#include "engine/runtime/exit.h"
#include "schema/json/json.h"
#include "tools/cli/arguments.h"

namespace berth::cli {

// Options::host of this program.
inline constexpr std::string_view kProgramHost = "berth";

// --now, or else the present.
absl::StatusOr<Time> TimeOf(const Arguments& arguments);

// From --db, --now and --config. The clock stands still, so what a command decides does not depend on how long it
// takes.
absl::StatusOr<Options> OptionsOf(const Arguments& arguments, OpenMode mode);

using SchedulerPtr = std::unique_ptr<Scheduler, CloseForExit>;
absl::StatusOr<SchedulerPtr> OpenScheduler(Options options);
absl::StatusOr<SchedulerPtr> OpenScheduler(const Arguments& arguments, OpenMode mode);

// An object's manifest. A Secret's comes without its data.
absl::StatusOr<schema::Json> ManifestOf(const Object& object);
absl::StatusOr<schema::Json> GetManifest(const Scheduler& scheduler, const ObjectRef& object);
void HideSecretData(schema::Json& manifest);

}  // namespace berth::cli
