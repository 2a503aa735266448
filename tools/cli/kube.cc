#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/open.h"
#include "tools/kube/run.h"
#include "tools/output/terminal.h"

namespace berth::cli {

#if BERTH_WITH_HTTP

absl::Status RunKube(const Arguments& arguments) {
  if (!arguments.now.empty()) return UsageError("kube runs on the system's clock, and takes no --now");
  using Mode = kube::RunOptions::Mode;
  const bool snapshot = !arguments.words.empty();
  if (snapshot && arguments.words[0] != "snapshot") {
    return UsageError(Cat("kube has no action \"", arguments.words[0], "\"; its only one is snapshot"));
  }
  if (snapshot && arguments.shadow) return UsageError("give either snapshot or --shadow");
  const Mode mode = snapshot ? Mode::kSnapshot : arguments.shadow ? Mode::kShadow : Mode::kSchedule;
  BERTH_ASSIGN_OR_RETURN(Options options, OptionsOf(arguments, OpenMode::kCreateIfMissing));
  // The library gives a store without a host to the first that opens it. Any error comes again from the real Open.
  if (const auto stored = OpenScheduler({.directory = arguments.db, .mode = OpenMode::kReadOnly}); stored.ok()) {
    const StoreInfo info = (*stored)->info();
    if (info.commit_number > 0) BERTH_RETURN_IF_ERROR(CheckHasHost(info, arguments));
  }
  // A preset alone would take every pod, and a cluster has other schedulers.
  if (!arguments.preset.empty()) {
    options.configuration->append("apiVersion: kubescheduler.config.k8s.io/v1\nkind: KubeSchedulerConfiguration\n");
  }
  options.clock = Time::Now;
  options.log = [](LogLevel level, std::string_view message) {
    const char* label = level == LogLevel::kInfo ? "" : level == LogLevel::kWarning ? "warning: " : "error: ";
    Note(Cat(schema::FormatTimestamp(std::chrono::system_clock::to_time_t(Time::Now().wall)), " ", label, message));
  };
  return kube::Run({mode, std::move(options), arguments.kubeconfig, arguments.context, arguments.listen});
}

#else

absl::Status RunKube(const Arguments& /*arguments*/) {
  return absl::UnimplementedError("kube needs a berth that was built with BERTH_WITH_HTTP");
}

#endif

}  // namespace berth::cli
