// Builds profiles, extenders and the queue's order from the configuration and the host's plugins.
#include "engine/core/core.h"
#include "engine/packing/packing.h"
#include "engine/plugins/plugins.h"
#include "engine/queue/order.h"
#include "schema/base/status_macros.h"

#ifdef ABSL_HAVE_ADDRESS_SANITIZER
#include <sanitizer/lsan_interface.h>
#endif

namespace berth::core {
namespace {

using cluster::Pod;

// So that totals stay within 32 bits, beside the plugins'.
constexpr int64_t kMaxExtenderWeights = 10'000'000;

absl::Status AddExtenders(const schema::Configuration& configuration, const Options& options,
                          std::vector<Extender>& extenders) {
  extenders = options.extenders;
  for (const schema::ExtenderConfiguration& entry : configuration.extenders) {
    if (!options.connect_extender) {
      return absl::InvalidArgumentError(Cat("extender ", entry.url_prefix, " needs Options::connect_extender"));
    }
    BERTH_ASSIGN_OR_RETURN(Extender extender,
                           Guard([&] { return options.connect_extender(entry.json); },
                                 [](const std::string& cause) { return absl::InvalidArgumentError(cause); }));
    extender.name = entry.url_prefix;
    extender.weight = entry.weight;
    extender.ignorable = entry.ignorable;
    for (const auto& resource : entry.managed_resources) {
      extender.managed_resources[resource.name] = resource.ignored_by_scheduler;
    }
    extenders.push_back(std::move(extender));
  }
  int64_t weights = 0;
  for (const Extender& extender : extenders) {
    if (extender.weight < 0 || extender.weight > kMaxExtenderWeights - weights) {
      return absl::InvalidArgumentError(Cat(
          "extender ", extender.name, ": weights must not be negative, nor add up to more than ", kMaxExtenderWeights));
    }
    weights += extender.weight;
  }
  // As in kube-scheduler, those that can be passed over go last.
  std::stable_partition(extenders.begin(), extenders.end(),
                        [](const Extender& extender) { return !extender.ignorable; });
  return absl::OkStatus();
}

absl::Status ConfigureHostPlugins(const schema::ProfileConfiguration& profile, const Options& options) {
  for (const std::shared_ptr<Plugin>& plugin : options.plugins) {
    const auto args = profile.plugin_args.find(plugin->name());
    if (args == profile.plugin_args.end()) continue;
    const absl::Status status = Guard([&] { return plugin->Configure(profile.scheduler_name, args->second); },
                                      [](const std::string& cause) { return absl::UnknownError(cause); });
    if (!status.ok()) {
      return absl::InvalidArgumentError(
          Cat("profile ", profile.scheduler_name, ": plugin \"", plugin->name(), "\": ", status.message()));
    }
  }
  return absl::OkStatus();
}

// Naglfar ignores priority: first what has never failed, by when its group was made; then by when it may be tried.
std::pair<bool, int64_t> NaglfarPlace(const cluster::Catalog& catalog, const Pod& pod) {
  if (pod.entry != nullptr && pod.entry->attempts > 0) return {true, pod.entry->backoff_until_ms};
  const auto rules = RulesOf(catalog, pod);
  if (!rules) return {false, pod.creation_time};
  return {false, rules->reschedule_time.value_or(FindPodGroup(catalog, *pod.group)->metadata().creation_timestamp())};
}

absl::Status ChooseQueueOrder(state::State& state) {
  const framework::Profile& first = *state.framework().profiles.front();
  for (const auto& profile : state.framework().profiles) {
    if (profile->queue_sort != first.queue_sort) {
      return absl::InvalidArgumentError(Cat("profiles ", first.name, " and ", profile->name, " differ in queueSort"));
    }
  }
  if (first.queue_sort.empty()) return absl::OkStatus();
  const cluster::Cluster& cluster = state.cluster();
  const auto sort_by = [&](const auto& less) { state.UseOrder([&] { return queue::MakeSortedOrder(less); }); };
  if (first.queue_sort == framework::kNaglfarPlugin) {
    sort_by([&cluster](const Pod& a, const Pod& b) {
      return NaglfarPlace(cluster.catalog(), a) < NaglfarPlace(cluster.catalog(), b);
    });
    return absl::OkStatus();
  }
  for (const framework::HostPlugin* plugin : first.hosts) {
    if (plugin->traits().name != first.queue_sort) continue;
    sort_by([&cluster, plugin](const Pod& a, const Pod& b) {
      return Guard([&] { return plugin->host().Less(ViewOf(cluster, a), ViewOf(cluster, b)); },
                   [](const std::string&) { return false; });
    });
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(Cat("plugin \"", first.queue_sort, "\" does not extend queueSort"));
}

bool Packs(const schema::FitArgs& fit) {
  using Strategy = schema::FitArgs::Strategy;
  if (fit.strategy != Strategy::kRequestedToCapacityRatio) return fit.strategy == Strategy::kMostAllocated;
  return !fit.shape.empty() && fit.shape.back().score > fit.shape.front().score;
}

}  // namespace

Core::Core(Setup setup, state::Backoff backoff)
    : state_(std::move(setup.settings), backoff,
             [this, stored = std::move(setup.stored_manifests)](std::string_view key) -> absl::StatusOr<std::string> {
               if (const RecordValue uncommitted = journal_.FindManifest(key)) return std::string(*uncommitted);
               return stored(key);
             }),
      journal_(state_, std::move(setup.stored_history)),
      intake_(journal_, lifecycle_, setup.visiting),
      visiting_(setup.visiting),
      lacks_plugins_(setup.lacks_plugins),
      dry_run_(setup.dry_run) {
  AddFeatures();
  lifecycle_.RehearseBy([this](const Pod& pod) { return WouldFailAgain(pod); });
  reporter_.emplace(report::Reporter::Parts{state_, lifecycle_, intake_, preemptor_, controllers_, *gangs_, *queues_,
                                            setup.lacks_plugins});
}

void Core::Abandon([[maybe_unused]] Core* core) noexcept {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  if (core != nullptr) __lsan_ignore_object(core);
#endif
}

absl::StatusOr<Core::Scoped> Core::Make(Setup setup, const Options& options, std::vector<std::string>& warnings) {
  BERTH_ASSIGN_OR_RETURN(schema::Configuration configuration,
                         schema::ReadConfiguration(setup.settings.configuration, "configuration"));
  warnings = std::move(configuration.warnings);
  const bool configures_plugins = !setup.is_fork;
  Scoped core(new Core(std::move(setup), {configuration.initial_backoff_ms, configuration.max_backoff_ms}));
  state::State& state = core->state_;
  state.framework().takes_every_pod = !configuration.given;
  BERTH_RETURN_IF_ERROR(AddExtenders(configuration, options, state.framework().extenders));

  for (schema::ProfileConfiguration& profile : configuration.profiles) {
    for (const Extender& extender : state.framework().extenders) {
      for (const auto& [resource, ignored] : extender.managed_resources) {
        if (ignored) profile.fit.ignored_resources.push_back(resource);
      }
    }
    if (configures_plugins) BERTH_RETURN_IF_ERROR(ConfigureHostPlugins(profile, options));
    std::vector<framework::Profile::Registration> builtins = plugins::MakeDefaultPlugins(
        state.cluster(), profile, state.settings().workload_controllers, state.behind_api_server());
    if (profile.pack_preset) builtins.emplace_back(packing::MakePlugin(state), 1);
    BERTH_ASSIGN_OR_RETURN(state.framework().profiles.emplace_back(),
                           framework::Profile::Make(profile, std::move(builtins), options.plugins));
    state.framework().profiles.back()->packs = profile.pack_preset || Packs(profile.fit);
  }
  state.framework().has_preset = configuration.profiles.front().pack_preset;
  if (state.framework().has_preset) core->controllers_.push_back(packing::MakeLearner(core->wiring_));
  BERTH_RETURN_IF_ERROR(ChooseQueueOrder(state));
  if (core->dry_run_) core->StopActing();
  return core;
}

void Core::StopActing() {
  std::set<std::string> names;
  for (const auto& profile : state_.framework().profiles) {
    for (auto* point : {&profile->reserve, &profile->permit, &profile->pre_bind, &profile->post_bind}) {
      for (const framework::HostPlugin* plugin : std::exchange(*point, {})) names.insert(plugin->traits().name);
    }
  }
  for (Extender& extender : state_.framework().extenders) {
    if (std::exchange(extender.bind, nullptr)) names.insert(extender.name);
  }
  not_called_.assign(names.begin(), names.end());
}

}  // namespace berth::core
