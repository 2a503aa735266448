// Opening and closing.
#include "engine/c/bridge.h"
#include "engine/c/extending.h"

namespace berth::c {
namespace {

constexpr uint32_t kKnownFlags =
    BERTH_NO_ADMISSION | BERTH_NO_WORKLOAD_CONTROLLERS | BERTH_NO_VOLUME_CONTROLLER | BERTH_NO_BUDGET_CONTROLLER |
    BERTH_VISIT | BERTH_TAKE_OVER | BERTH_DEPROVISION_EFFECTS | BERTH_READINESS_REPORTS | BERTH_RESIZE_EFFECTS |
    BERTH_DRY_RUN | BERTH_SERVE_OPERATORS | BERTH_STORE_CONFIGURATION | BERTH_DEVICE_CLAIMS;

static_assert(static_cast<int>(LogLevel::kWarning) == BERTH_LOG_WARNING &&
              static_cast<int>(LogLevel::kError) == BERTH_LOG_ERROR);

absl::StatusOr<OpenMode> ModeOf(int32_t mode) {
  switch (mode) {
    case BERTH_MUST_EXIST:
      return OpenMode::kMustExist;
    case BERTH_CREATE_IF_MISSING:
      return OpenMode::kCreateIfMissing;
    case BERTH_READ_ONLY:
      return OpenMode::kReadOnly;
    case BERTH_IN_MEMORY:
      return OpenMode::kInMemory;
    default:
      return absl::InvalidArgumentError(Cat("options.mode ", mode, " is unknown"));
  }
}

absl::Status AddExtensions(const berth_options& given, Options& options) {
  BERTH_ASSIGN_OR_RETURN(const auto plugins, SpanOf("options.plugins", given.plugins, given.plugin_count));
  for (const berth_plugin* plugin : plugins) {
    BERTH_ASSIGN_OR_RETURN(options.plugins.emplace_back(), PluginOf(plugin));
  }
  BERTH_ASSIGN_OR_RETURN(const auto extenders, SpanOf("options.extenders", given.extenders, given.extender_count));
  for (const berth_extender* extender : extenders) {
    BERTH_ASSIGN_OR_RETURN(options.extenders.emplace_back(), ExtenderOf(extender));
  }
  if (given.connect_extender == nullptr) return absl::OkStatus();
  options.connect_extender = [connect = given.connect_extender,
                              context = given.connect_context](std::string_view entry) -> absl::StatusOr<Extender> {
    berth_reply reply;
    BERTH_RETURN_IF_ERROR(reply.StatusOf(connect(context, std::string(entry).c_str(), &reply)));
    return reply.extender.value_or(absl::InvalidArgumentError("connect_extender did not call berth_reply_extender"));
  };
  return absl::OkStatus();
}

absl::StatusOr<Options> OptionsOf(const berth_options* callers) {
  constexpr size_t kFirstSize = offsetof(berth_options, log_context) + sizeof(void*);
  BERTH_ASSIGN_OR_RETURN(const berth_options given, CopyIn(callers, kFirstSize, "berth_options"));
  BERTH_RETURN_IF_ERROR(CheckFlags(given.flags, kKnownFlags));
  if ((given.flags & BERTH_VISIT) != 0 && (given.flags & BERTH_TAKE_OVER) != 0) {
    return absl::InvalidArgumentError("the flags have both BERTH_VISIT and BERTH_TAKE_OVER");
  }
  Options options;
  if ((given.flags & BERTH_VISIT) != 0) options.if_foreign = IfForeign::kVisit;
  if ((given.flags & BERTH_TAKE_OVER) != 0) options.if_foreign = IfForeign::kTakeOver;
  BERTH_ASSIGN_OR_RETURN(options.mode, ModeOf(given.mode));
  options.directory = TextOr(given.directory);
  if (given.host != nullptr) options.host = given.host;
  if (given.configuration != nullptr) options.configuration = given.configuration;
  options.admission = (given.flags & BERTH_NO_ADMISSION) == 0;
  options.workload_controllers = (given.flags & BERTH_NO_WORKLOAD_CONTROLLERS) == 0;
  options.volume_controller = (given.flags & BERTH_NO_VOLUME_CONTROLLER) == 0;
  options.budget_controller = (given.flags & BERTH_NO_BUDGET_CONTROLLER) == 0;
  options.deprovision_effects = (given.flags & BERTH_DEPROVISION_EFFECTS) != 0;
  options.readiness_reports = (given.flags & BERTH_READINESS_REPORTS) != 0;
  options.resize_effects = (given.flags & BERTH_RESIZE_EFFECTS) != 0;
  options.dry_run = (given.flags & BERTH_DRY_RUN) != 0;
  options.serve_operators = (given.flags & BERTH_SERVE_OPERATORS) != 0;
  options.store_configuration = (given.flags & BERTH_STORE_CONFIGURATION) != 0;
  options.device_claims = (given.flags & BERTH_DEVICE_CLAIMS) != 0;
  const auto set = [](std::chrono::milliseconds& option, int64_t ms) {
    if (ms != 0) option = std::chrono::milliseconds(ms == -1 ? 0 : ms);
  };
  set(options.default_toleration, given.default_toleration_ms);
  set(options.heartbeat_grace, given.heartbeat_grace_ms);
  options.boot_id = TextOr(given.boot_id);
  options.assumed_ttl = std::chrono::milliseconds(given.assumed_ttl_ms);
  if (given.log != nullptr) {
    options.log = [log = given.log, context = given.log_context](LogLevel level, std::string_view message) {
      log(context, static_cast<int32_t>(level), std::string(message).c_str());
    };
  }
  if (given.clock != nullptr) {
    options.clock = [clock = given.clock, context = given.clock_context] {
      berth_time now = {};
      clock(context, &now);
      return TimeOf(now);
    };
  }
  BERTH_RETURN_IF_ERROR(AddExtensions(given, options));
  return options;
}

}  // namespace
}  // namespace berth::c

berth_code berth_open(const berth_options* options, berth_scheduler** scheduler, char** error) {
  berth::c::Clear(scheduler);
  return berth::c::Call({{"options", options}, {"scheduler", scheduler}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Options converted, berth::c::OptionsOf(options));
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<berth::Scheduler> opened, berth::Scheduler::Open(converted));
    *scheduler = new berth_scheduler{std::move(opened), converted.clock};
    return absl::OkStatus();
  });
}

berth_code berth_fork(berth_scheduler* handle, berth_scheduler** fork, char** error) {
  berth::c::Clear(fork);
  return berth::c::Call({{"scheduler", handle}, {"fork", fork}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<berth::Scheduler> made, handle->scheduler->Fork());
    *fork = new berth_scheduler{std::move(made), handle->clock};
    return absl::OkStatus();
  });
}

void berth_close(berth_scheduler* scheduler) {
  // A handler that is still running may use the handle, so that must be whole until it has returned.
  berth_stop(scheduler);
  delete scheduler;
}
