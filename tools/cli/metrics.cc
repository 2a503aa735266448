#include "schema/base/status_macros.h"
#include "tools/cli/commands.h"
#include "tools/cli/open.h"
#include "tools/metrics/prometheus.h"
#include "tools/output/terminal.h"

namespace berth::cli {

absl::Status RunMetrics(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  PrintVerbatim(metrics::Gauges(scheduler->metrics()));
  return absl::OkStatus();
}

}  // namespace berth::cli
