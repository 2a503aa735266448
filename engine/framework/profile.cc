#include "engine/framework/profile.h"

#include <map>

#include "schema/base/status_macros.h"

namespace berth::framework {
namespace {

using schema::Weighted;
using Enabled = std::vector<Weighted>;

// So that totals stay within 32 bits.
constexpr int64_t kMaxTotalWeight = 10'000'000;

// Plugins whose work the engine does in other ways, or not at all.
constexpr std::string_view kImpliedPlugins[] = {"SchedulingGates", "PrioritySort", "DefaultPreemption", "DefaultBinder",
                                                "Coscheduling"};

bool Lists(const Enabled& plugins, std::string_view name) {
  return std::ranges::count(plugins, name, &Weighted::name) > 0;
}

bool Disables(const schema::PluginSet& set, std::string_view name) {
  return std::ranges::count(set.disabled, "*") + std::ranges::count(set.disabled, name) > 0;
}

const schema::PluginSet& SetAt(const schema::ProfileConfiguration& configuration, const std::string& point) {
  static const schema::PluginSet kUnchanged;
  const auto found = configuration.plugins.find(point);
  return found == configuration.plugins.end() ? kUnchanged : found->second;
}

// A default plugin that is enabled again keeps its place and takes the new weight.
Enabled MultiPoint(const Enabled& defaults, const schema::PluginSet& set) {
  Enabled plugins;
  for (const Weighted& plugin : defaults) {
    if (Disables(set, plugin.name)) continue;
    const auto again = std::ranges::find(set.enabled, plugin.name, &Weighted::name);
    plugins.push_back(again == set.enabled.end() ? plugin : *again);
  }
  for (const Weighted& plugin : set.enabled) {
    if (!Lists(plugins, plugin.name)) plugins.push_back(plugin);
  }
  return plugins;
}

// Those that override a multiPoint plugin come first, then the other multiPoint ones, then the point's own.
Enabled AtPoint(const Enabled& multi_point, const schema::PluginSet& set) {
  if (Disables(set, "*")) return set.enabled;
  Enabled plugins;
  for (const Weighted& plugin : set.enabled) {
    if (Lists(multi_point, plugin.name) && !Disables(set, plugin.name)) plugins.push_back(plugin);
  }
  for (const Weighted& plugin : multi_point) {
    if (!Disables(set, plugin.name) && !Lists(set.enabled, plugin.name)) plugins.push_back(plugin);
  }
  for (const Weighted& plugin : set.enabled) {
    if (!Lists(plugins, plugin.name)) plugins.push_back(plugin);
  }
  return plugins;
}

absl::Status CheckNames(const schema::ProfileConfiguration& configuration, const Enabled& known,
                        const std::map<std::string, Plugin*>& by_name) {
  const auto invalid = [&](std::string_view where, std::string_view name, std::string_view cause) {
    return absl::InvalidArgumentError(
        Cat("profile ", configuration.scheduler_name, ": ", where, ": plugin \"", name, "\" ", cause));
  };
  for (const auto& [point, set] : configuration.plugins) {
    for (const Weighted& plugin : set.enabled) {
      if (!Lists(known, plugin.name)) return invalid(point, plugin.name, "is unknown");
      const auto found = by_name.find(plugin.name);
      const Plugin::Traits traits = found == by_name.end() ? Plugin::Traits() : found->second->traits();
      if ((point == "filter" && !traits.filters) ||
          (point == "score" && !traits.scores && plugin.name != "VolumeBinding")) {
        return invalid(point, plugin.name, "does not extend this point");
      }
    }
  }
  for (const auto& [name, args] : configuration.plugin_args) {
    if (!Lists(known, name)) return invalid("pluginConfig", name, "is unknown");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Profile>> Profile::Make(const schema::ProfileConfiguration& configuration,
                                                       std::vector<Registration> builtins,
                                                       const std::vector<std::shared_ptr<berth::Plugin>>& hosts) {
  auto profile = std::make_unique<Profile>();
  profile->name = configuration.scheduler_name;
  profile->percentage_of_nodes_to_score = configuration.percentage_of_nodes_to_score;
  profile->gang = configuration.gang;

  for (const std::shared_ptr<berth::Plugin>& host : hosts) {
    auto plugin = std::make_unique<HostPlugin>(host, profile->hosts.size());
    profile->hosts.push_back(plugin.get());
    builtins.emplace_back(std::move(plugin), 1);
  }
  Enabled defaults;
  for (const std::string_view name : kImpliedPlugins) defaults.push_back({std::string(name), 0});
  std::map<std::string, Plugin*> by_name;
  for (auto& [plugin, weight] : builtins) {
    const std::string& name = plugin->traits().name;
    if (name.empty() || Lists(defaults, name)) {
      return absl::InvalidArgumentError(Cat("a plugin needs a name of its own, not \"", name, "\""));
    }
    defaults.push_back({name, weight});
    by_name[name] = plugin.get();
    profile->plugins.push_back(std::move(plugin));
  }
  BERTH_RETURN_IF_ERROR(CheckNames(configuration, defaults, by_name));

  const Enabled multi_point = MultiPoint(defaults, SetAt(configuration, "multiPoint"));
  const auto at = [&](const std::string& point) { return AtPoint(multi_point, SetAt(configuration, point)); };
  const auto hosts_at = [&](const std::string& point) {
    std::vector<HostPlugin*> found;
    for (const Weighted& plugin : at(point)) {
      const auto host = std::ranges::find(profile->hosts, by_name[plugin.name]);
      if (host != profile->hosts.end()) found.push_back(*host);
    }
    return found;
  };

  for (const Weighted& enabled : at("filter")) {
    Plugin* plugin = by_name[enabled.name];
    if (plugin != nullptr && plugin->traits().filters) profile->filters.push_back(plugin);
  }
  int64_t total_weight = 0;
  for (const Weighted& enabled : at("score")) {
    Plugin* plugin = by_name[enabled.name];
    if (plugin == nullptr || !plugin->traits().scores) continue;
    const int64_t weight = std::clamp<int64_t>(enabled.weight, 1, kMaxTotalWeight + 1);
    profile->scorers.push_back({plugin, static_cast<int32_t>(weight)});
    total_weight += weight;
  }
  if (total_weight > kMaxTotalWeight) {
    return absl::InvalidArgumentError(
        Cat("profile ", profile->name, ": score weights add up to more than the limit of ", kMaxTotalWeight));
  }
  profile->honors_gates = Lists(at("preEnqueue"), "SchedulingGates");
  profile->allocates_devices = Lists(at("filter"), kDynamicResourcesPlugin);
  profile->preempts = Lists(at("postFilter"), "DefaultPreemption");
  for (const Weighted& sort : SetAt(configuration, "queueSort").enabled) {
    if (sort.name != "PrioritySort" && sort.name != "Coscheduling") profile->queue_sort = sort.name;
  }
  profile->pre_enqueue = hosts_at("preEnqueue");
  profile->post_filter = hosts_at("postFilter");
  profile->reserve = hosts_at("reserve");
  profile->permit = hosts_at("permit");
  profile->pre_bind = hosts_at("preBind");
  profile->post_bind = hosts_at("postBind");
  return profile;
}

}  // namespace berth::framework
