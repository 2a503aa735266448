// Opening: whose settings hold, and replaying the store.
#include "engine/runtime/recovery.h"

#include <absl/strings/str_join.h>

#include <filesystem>

#include "engine/runtime/runtime.h"
#include "schema/base/scalars.h"
#include "storage/overlay.h"
#include "storage/rocks/open.h"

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

Settings SettingsFor(const Options& options, const std::optional<Settings>& stored) {
  Settings settings = stored.value_or(Settings{options.host});
  if (options.configuration) settings.configuration = *options.configuration;
  const bool takes_over = options.if_foreign == IfForeign::kTakeOver && options.mode != OpenMode::kReadOnly;
  if (settings.host != options.host && !takes_over) return settings;
  settings.host = options.host;
  settings.host_plugins.clear();
  for (const std::shared_ptr<Plugin>& plugin : options.plugins) settings.host_plugins.push_back(plugin->name());
  settings.host_extenders.clear();
  for (const Extender& extender : options.extenders) settings.host_extenders.push_back(extender.name);
  settings.deprovisions = options.deprovision_effects;
  settings.readiness_reports = options.readiness_reports;
  settings.admission = options.admission;
  settings.workload_controllers = options.workload_controllers;
  settings.volume_controller = options.volume_controller;
  settings.budget_controller = options.budget_controller;
  settings.assumed_ttl_ms = options.assumed_ttl.count();
  settings.resizes = options.resize_effects;
  settings.device_claims = options.device_claims;
  settings.default_toleration_ms = options.default_toleration.count();
  settings.heartbeat_grace_ms = options.heartbeat_grace.count();
  return settings;
}

absl::Status CheckOptions(const Options& options) {
  if (options.mode != OpenMode::kInMemory && options.directory.empty()) {
    return absl::InvalidArgumentError("Options::directory is empty");
  }
  if (options.host.empty()) return absl::InvalidArgumentError("Options::host is empty");
  if (!options.clock) return absl::InvalidArgumentError("Options::clock is not set");
  for (const auto& [name, duration] :
       {std::pair("assumed_ttl", options.assumed_ttl), std::pair("default_toleration", options.default_toleration),
        std::pair("heartbeat_grace", options.heartbeat_grace)}) {
    if (duration.count() < 0 || duration > std::chrono::years(100))
      return absl::InvalidArgumentError(Cat("Options::", name, " must be between 0 and 100 years"));
  }
  if (std::ranges::count(options.plugins, nullptr) > 0) return absl::InvalidArgumentError("a plugin is null");
  return absl::OkStatus();
}

// Plugins and extenders that the store's host has and `options` lacks are stood in for, and named in `missing`.
absl::StatusOr<core::Core::Scoped> MakeCore(const storage::Reader* store, const Settings& settings, Options options,
                                            std::vector<std::string>& warnings, std::vector<std::string>& missing,
                                            bool is_fork = false) {
  for (const std::string& name : settings.host_plugins) {
    if (std::ranges::any_of(options.plugins, [&](const auto& plugin) { return plugin->name() == name; })) continue;
    options.plugins.push_back(std::make_shared<AbsentPlugin>(name));
    missing.push_back(name);
  }
  for (const std::string& name : settings.host_extenders) {
    if (std::ranges::count(options.extenders, name, &Extender::name) == 0)
      missing.push_back(Cat("the extender \"", name, "\""));
  }
  const bool visiting = settings.host != options.host;
  if (!options.connect_extender && (visiting || is_fork || options.mode == OpenMode::kReadOnly)) {
    options.connect_extender = [&](std::string_view) {
      missing.emplace_back("an extender");
      return Extender();
    };
  }
  const auto read_manifest = [store](std::string_view key) -> absl::StatusOr<std::string> {
    BERTH_ASSIGN_OR_RETURN(std::optional<std::string> stored, store->Get(Family::kManifests, key));
    if (!stored) return absl::NotFoundError(Cat("there is no manifest ", key));
    return *std::move(stored);
  };
  const auto scan_history = [store](std::string_view prefix, storage::Reader::Visitor visit) {
    return store->Scan(Family::kHistory, prefix, visit);
  };
  return core::Core::Make({settings, read_manifest, scan_history, visiting, !missing.empty(), options.dry_run, is_fork},
                          options, warnings);
}

// With stand-ins for the host's plugins and extenders, so that each of those is configured only once.
absl::Status TryConfiguration(const Options& options) {
  std::vector<std::string> unheeded;
  return MakeCore(nullptr, SettingsFor(options, std::nullopt), {.mode = OpenMode::kReadOnly}, unheeded, unheeded)
      .status();
}

// For a configuration that the host has not given, and so knows nothing of.
absl::Status BlameStoredConfiguration(const absl::Status& status, const Settings& stored, const Options& options) {
  Settings without = SettingsFor(options, stored);
  without.configuration.clear();
  std::vector<std::string> unheeded;
  if (!MakeCore(nullptr, without, options, unheeded, unheeded).ok()) return status;
  std::string lacking;
  for (const std::string& name : stored.host_plugins) {
    if (std::ranges::count_if(options.plugins, [&](const auto& plugin) { return plugin->name() == name; }) == 0 &&
        std::ranges::count(without.host_plugins, name) == 0) {
      lacking += Cat(lacking.empty() ? "" : ", ", "\"", name, "\"");
    }
  }
  if (!lacking.empty())
    lacking = Cat("That run had plugins which this host lacks, as after a firmware rollback: ", lacking, ". ");
  return absl::InvalidArgumentError(Cat(
      "the configuration that an earlier run stored in ", options.directory, " cannot be used: ", status.message(),
      ". ", lacking, "To clear it, open with Options::configuration set to \"\", or run `berth configure --clear --db ",
      options.directory, "`"));
}

absl::Status LoadRecords(const storage::Reader& store, core::Core& core) {
  for (size_t index = 0; index < kRecoveredFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    BERTH_RETURN_IF_ERROR(store.Scan(
        family, "", [&](std::string_view key, std::string_view value) { return core.Load(family, key, value); }));
  }
  return core.FinishLoading(store.commit_number());
}

absl::Status WithNextStep(const absl::Status& status, const std::string& directory) {
  if (!absl::IsDataLoss(status) || status.message().find("berth repair") != absl::string_view::npos) return status;
  return absl::DataLossError(Cat("the store in ", directory, " is damaged: ", status.message(),
                                 ". No file has been changed; use `berth restore` or `berth repair`"));
}

absl::StatusOr<std::unique_ptr<storage::Store>> OpenStoreFor(const Options& options) {
  if (options.mode == OpenMode::kInMemory) return storage::OpenMemoryStore();
  const storage::Mode mode = options.mode == OpenMode::kReadOnly || options.dry_run ? storage::Mode::kReadOnly
                             : options.mode == OpenMode::kMustExist                 ? storage::Mode::kMustExist
                                                                                    : storage::Mode::kCreateIfMissing;
  absl::StatusOr<std::unique_ptr<storage::Store>> store = storage::OpenStore({options.directory, mode, options.host});
  if (!options.dry_run) return store;
  if (absl::IsNotFound(store.status()) && options.mode == OpenMode::kCreateIfMissing)
    store = storage::OpenMemoryStore();
  BERTH_RETURN_IF_ERROR(store.status());
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<storage::Snapshot> snapshot, (*store)->TakeSnapshot());
  return storage::NewOverlay(*std::move(store), std::move(snapshot));
}

}  // namespace

absl::StatusOr<std::optional<Settings>> ReadSettings(const storage::Reader& store) {
  BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> record, store.Get(Family::kDefault, kSettingsKey));
  if (!record) return std::nullopt;
  return DecodeSettings(*record);
}

absl::StatusOr<core::Core::Scoped> MakeCaretaker(const storage::Reader& store, const Settings& settings) {
  std::vector<std::string> unheeded;
  return MakeCore(&store, settings, {.mode = OpenMode::kReadOnly, .host = settings.host}, unheeded, unheeded);
}

absl::StatusOr<core::Core::Scoped> LoadCaretaker(const storage::Reader& store) {
  BERTH_ASSIGN_OR_RETURN(const std::optional<Settings> settings, ReadSettings(store));
  BERTH_ASSIGN_OR_RETURN(core::Core::Scoped core, MakeCaretaker(store, settings.value_or(Settings())));
  BERTH_RETURN_IF_ERROR(LoadRecords(store, *core));
  core->GoLive({WallMs(Time::Now())});
  return core;
}

absl::Status Runtime::RecoverCore(const core::Header* parent) {
  core::Core::Scoped loaded;
  try {
    const absl::StatusOr<std::optional<Settings>> stored = ReadSettings(*store_);
    if (!stored.ok()) return WithNextStep(stored.status(), options_.directory);
    const bool reads_only = options_.mode == OpenMode::kReadOnly;
    // A repair has lost the settings. The store waits for its host, and a visitor must not become that by accident.
    const bool ownerless =
        !*stored && store_->commit_number() > 0 && (options_.if_foreign == IfForeign::kVisit || reads_only);
    const Settings settings = SettingsFor(options_, ownerless ? Settings() : *stored);
    const bool own = settings.host == options_.host;
    if (!own && !reads_only && options_.if_foreign != IfForeign::kVisit) {
      return absl::FailedPreconditionError(Cat("the store in ", options_.directory, " belongs to \"", settings.host,
                                               "\", and this host, \"", options_.host,
                                               "\", has not asked to visit it or take it over"));
    }
    // A visitor's runs say nothing of the time for which the host was there to act.
    if (own && !options_.boot_id.empty()) boot_ = schema::StableHash(options_.boot_id);

    std::vector<std::string> warnings;
    std::vector<std::string> missing;
    {
      const Lock lock(mutex_);
      absl::StatusOr<core::Core::Scoped> made =
          MakeCore(store_.get(), settings, options_, warnings, missing, parent != nullptr);
      if (!made.ok() && *stored && !options_.configuration)
        return BlameStoredConfiguration(made.status(), **stored, options_);
      BERTH_ASSIGN_OR_RETURN(loaded, std::move(made));
    }
    // This calls no plugin and takes most of the time, so a fork does not hold up its parent with it.
    BERTH_RETURN_IF_ERROR(WithNextStep(LoadRecords(*store_, *loaded), options_.directory));
    const Lock lock(mutex_);
    core_.reset(loaded.release());
    has_binders_ = core_->has_binders();
    if (options_.configuration && parent == nullptr) {
      for (const std::string& warning : warnings) Log(LogLevel::kWarning, warning);
    }
    if (!missing.empty()) {
      cannot_schedule_ = absl::FailedPreconditionError(
          Cat("host \"", settings.host, "\" schedules with plugins that are not here: ", absl::StrJoin(missing, ", ")));
      if (parent == nullptr) Log(LogLevel::kWarning, ToStd(cannot_schedule_.message()));
    }

    const Time now = Now();
    parent != nullptr ? core_->GoLiveBeside(*parent) : core_->GoLive(MomentOf(now));
    Publish();
    if (reads_only) return absl::OkStatus();
    if (info().paused) Log(LogLevel::kInfo, "the store was restored, and decides nothing until Resume");
    const bool stores_settings = own || (options_.store_configuration && *stored);
    core_->BeginWriting(schema::StableHash(Cat(now.wall.time_since_epoch().count())),
                        stores_settings && settings != *stored);
    // What a plugin knows, such as a battery's charge, may have changed while the host was away.
    if (own && parent == nullptr && !options_.plugins.empty()) core_->DoubtPlugins();
    return CommitAll();
  } catch (const std::exception& exception) {
    core::Core::Abandon(loaded.release());
    const Lock lock(mutex_);
    return Abandon(exception);
  }
}

absl::StatusOr<std::unique_ptr<Scheduler>> Runtime::Recover(Options options, std::unique_ptr<storage::Store> store) {
  return Recover(std::unique_ptr<Runtime>(new Runtime(std::move(options), std::move(store), std::make_shared<Mutex>())),
                 nullptr);
}

absl::StatusOr<std::unique_ptr<Scheduler>> Runtime::Fork() {
  core::Header header;
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<storage::Snapshot> snapshot, Read([&](const report::Reporter& reporter) {
                           header = reporter.header();
                           return store_->TakeSnapshot();
                         }));
  Options options = options_;
  options.dry_run = true;
  options.mode = OpenMode::kMustExist;
  options.if_foreign = IfForeign::kVisit;
  const bool calls_host = !options.plugins.empty() || !options.extenders.empty() || options.connect_extender;
  return Recover(
      std::unique_ptr<Runtime>(new Runtime(std::move(options), storage::NewOverlay(store_, std::move(snapshot)),
                                           calls_host ? shared_mutex_ : std::make_shared<Mutex>())),
      &header);
}

absl::StatusOr<std::unique_ptr<Scheduler>> Scheduler::Fork() const {
  return Contain([&] { return runtime_->Fork(); });
}

absl::StatusOr<std::unique_ptr<Scheduler>> Runtime::Recover(std::unique_ptr<Runtime> runtime,
                                                            const core::Header* parent) {
  if (absl::Status status = runtime->RecoverCore(parent); !status.ok()) {
    // So that closing writes nothing.
    const Lock lock(runtime->mutex_);
    return runtime->failure_ = status;
  }
  return std::unique_ptr<Scheduler>(new Scheduler(std::move(runtime)));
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
  BERTH_ASSIGN_OR_RETURN(std::unique_ptr<storage::Store> store, OpenStoreFor(options));
  BERTH_ASSIGN_OR_RETURN(auto scheduler, Runtime::Recover(std::move(options), std::move(store)));
  BERTH_RETURN_IF_ERROR(scheduler->runtime_->ServeOperators(*scheduler));
  return scheduler;
} catch (const std::bad_alloc&) {
  return NoMemory();
} catch (const std::exception& exception) {
  return absl::InternalError(Cat("opening the store: ", exception.what()));
}

}  // namespace berth
