// Opening: whose settings hold, and replaying the store.
#include <absl/strings/str_join.h>

#include <filesystem>

#include "engine/runtime/impl.h"
#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"

namespace berth {
namespace {

// Lets a configuration that names a plugin be read by a tool that lacks it.
class AbsentPlugin : public Plugin {
 public:
  explicit AbsentPlugin(std::string name) : name_(std::move(name)) {}
  std::string name() const override { return name_; }

 private:
  std::string name_;
};

core::Settings SettingsFor(const Options& options, const std::optional<core::Settings>& stored) {
  core::Settings settings = stored.value_or(core::Settings{options.host});
  if (options.configuration) settings.configuration = *options.configuration;
  const bool takes_over = options.if_foreign == IfForeign::kTakeOver && options.mode != OpenMode::kReadOnly;
  if (settings.host != options.host && !takes_over) return settings;
  settings.host = options.host;
  settings.host_plugins.clear();
  for (const std::shared_ptr<Plugin>& plugin : options.plugins) settings.host_plugins.push_back(plugin->name());
  settings.admission = options.admission;
  settings.workload_controllers = options.workload_controllers;
  settings.volume_controller = options.volume_controller;
  settings.budget_controller = options.budget_controller;
  settings.assumed_ttl_ms = options.assumed_ttl.count();
  return settings;
}

absl::Status CheckOptions(const Options& options) {
  if (options.mode != OpenMode::kInMemory && options.directory.empty()) {
    return absl::InvalidArgumentError("Options::directory is empty");
  }
  if (options.host.empty()) return absl::InvalidArgumentError("Options::host is empty");
  if (!options.clock) return absl::InvalidArgumentError("Options::clock is not set");
  if (options.assumed_ttl.count() < 0 || options.assumed_ttl > std::chrono::years(100)) {
    return absl::InvalidArgumentError("Options::assumed_ttl must be between 0 and 100 years");
  }
  if (std::ranges::count(options.plugins, nullptr) > 0) return absl::InvalidArgumentError("a plugin is null");
  return absl::OkStatus();
}

// With stand-ins for the host's plugins and extenders, which hear of it only once.
absl::Status TryConfiguration(const Options& options) {
  std::vector<std::string> unheeded;
  return MakeCore(SettingsFor(options, std::nullopt), {.mode = OpenMode::kReadOnly}, unheeded, unheeded).status();
}

absl::Status WithNextStep(const absl::Status& status, const std::string& directory) {
  if (!absl::IsDataLoss(status) || status.message().find("berth repair") != absl::string_view::npos) return status;
  return absl::DataLossError(Cat("the store in ", directory, " is damaged: ", status.message(),
                                 ". No file has been changed; use `berth restore` or `berth repair`"));
}

}  // namespace

int64_t WallMs(Time time) {
  return std::chrono::duration_cast<std::chrono::milliseconds>(time.wall.time_since_epoch()).count();
}

absl::StatusOr<std::optional<core::Settings>> ReadSettings(const storage::Store& store) {
  BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> record, store.Get(Family::kDefault, core::kSettingsKey));
  if (!record) return std::nullopt;
  return core::DecodeSettings(*record);
}

absl::StatusOr<std::unique_ptr<core::Core>> MakeCore(const core::Settings& settings, Options options,
                                                     std::vector<std::string>& warnings,
                                                     std::vector<std::string>& missing) {
  for (const std::string& name : settings.host_plugins) {
    if (std::ranges::any_of(options.plugins, [&](const auto& plugin) { return plugin->name() == name; })) continue;
    options.plugins.push_back(std::make_shared<AbsentPlugin>(name));
    missing.push_back(name);
  }
  if (!options.connect_extender && (settings.host != options.host || options.mode == OpenMode::kReadOnly)) {
    options.connect_extender = [&](std::string_view) {
      missing.emplace_back("an extender");
      return Extender();
    };
  }
  return core::Core::Make(settings, options, warnings);
}

absl::Status LoadRecords(const storage::Store& store, core::Core& core) {
  for (size_t index = 0; index < kRecoveredFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    BERTH_RETURN_IF_ERROR(store.Scan(family, "", [&](std::string_view key, std::string_view value) {
      return core.state().Load(family, key, value);
    }));
  }
  if (store.commit_number() > 0 && core.state().header.counts.empty())
    return absl::DataLossError("its header is missing");
  return core.CheckCounts();
}

absl::StatusOr<std::unique_ptr<Scheduler::Impl>> Scheduler::Impl::Recover(Options options,
                                                                          std::unique_ptr<storage::Store> store) {
  const absl::StatusOr<std::optional<core::Settings>> stored = ReadSettings(*store);
  if (!stored.ok()) return WithNextStep(stored.status(), options.directory);
  // A repair has lost the settings. The store waits for its host, and a visitor must not become that by accident.
  const bool ownerless = !*stored && store->commit_number() > 0 &&
                         (options.if_foreign == IfForeign::kVisit || options.mode == OpenMode::kReadOnly);
  const core::Settings settings = SettingsFor(options, ownerless ? core::Settings() : *stored);
  if (settings.host != options.host && options.mode != OpenMode::kReadOnly && options.if_foreign != IfForeign::kVisit) {
    return absl::FailedPreconditionError(Cat("the store in ", options.directory, " belongs to \"", settings.host,
                                             "\", and this host, \"", options.host,
                                             "\", has not asked to visit it or take it over"));
  }
  std::vector<std::string> warnings;
  std::vector<std::string> missing;

  auto impl = std::make_unique<Impl>();
  BERTH_ASSIGN_OR_RETURN(impl->core_, MakeCore(settings, options, warnings, missing));
  core::Core& core = *impl->core_;
  core.state().cluster.read_manifest = [&core, &store = *store](const std::string& key) -> absl::StatusOr<std::string> {
    if (const RecordValue uncommitted = core.journal().FindManifest(key)) return std::string(*uncommitted);
    BERTH_ASSIGN_OR_RETURN(std::optional<std::string> stored, store.Get(Family::kManifests, key));
    if (!stored) return absl::NotFoundError(Cat("there is no manifest ", key));
    return *std::move(stored);
  };
  BERTH_RETURN_IF_ERROR(WithNextStep(LoadRecords(*store, core), options.directory));
  impl->options_ = std::move(options);
  impl->store_ = std::move(store);

  if (impl->options_.configuration) {
    for (const std::string& warning : warnings) impl->Log(LogLevel::kWarning, warning);
  }
  if (!missing.empty()) {
    impl->cannot_schedule_ = absl::FailedPreconditionError(
        Cat("host \"", settings.host, "\" schedules with plugins that are not here: ", absl::StrJoin(missing, ", ")));
    impl->Log(LogLevel::kWarning, ToStd(impl->cannot_schedule_.message()));
  }

  const Time now = impl->Now();
  impl->clock_read_ = now.monotonic;
  core.GoLive(WallMs(now));
  if (impl->options_.mode == OpenMode::kReadOnly) return impl;
  if (core.state().header.paused) {
    impl->Log(LogLevel::kInfo, "the store was restored, and decides nothing until Resume");
  }
  core.ReserveAgain();
  if (!*stored) core.state().header.uid_seed = schema::StableHash(Cat(now.wall.time_since_epoch().count()));
  if (settings.host == impl->options_.host && settings != *stored) core.StoreSettings();
  BERTH_RETURN_IF_ERROR(impl->Commit());
  return impl;
}

absl::StatusOr<std::unique_ptr<Scheduler>> Scheduler::Open(Options options) try {
  BERTH_RETURN_IF_ERROR(CheckOptions(options));
  // A daemon changes its directory.
  if (options.mode != OpenMode::kInMemory) options.directory = std::filesystem::absolute(options.directory);
  if (options.configuration && options.mode == OpenMode::kCreateIfMissing) {
    // A bad configuration must not leave a new store behind. An old store may know plugins that are not here.
    absl::Status status = TryConfiguration(options);
    if (!status.ok() && absl::IsNotFound(storage::OpenStore({options.directory, storage::Mode::kReadOnly}).status())) {
      return status;
    }
  }
  std::unique_ptr<storage::Store> store;
  if (options.mode == OpenMode::kInMemory) {
    store = storage::OpenMemoryStore();
  } else {
    const storage::Mode mode = options.mode == OpenMode::kReadOnly    ? storage::Mode::kReadOnly
                               : options.mode == OpenMode::kMustExist ? storage::Mode::kMustExist
                                                                      : storage::Mode::kCreateIfMissing;
    BERTH_ASSIGN_OR_RETURN(store, storage::OpenStore({options.directory, mode, options.host}));
  }
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Impl> impl, Impl::Recover(std::move(options), std::move(store)));
  return std::make_unique<Scheduler>(std::move(impl));
} catch (const std::exception& exception) {
  return absl::InternalError(Cat("opening the store: ", exception.what()));
}

}  // namespace berth
