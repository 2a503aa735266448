#include "schema/config/configuration.h"

#include <algorithm>
#include <set>

#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/config/plugin_args.h"

namespace berth::schema {
namespace {

// Plugins of the beta versions, and what to write today. Dropping one in silence would change decisions.
constexpr std::pair<std::string_view, std::string_view> kFormerPlugins[] = {
    {"NodeResourcesLeastAllocated", "NodeResourcesFit with scoringStrategy.type: LeastAllocated"},
    {"NodeResourcesMostAllocated", "NodeResourcesFit with scoringStrategy.type: MostAllocated"},
    {"RequestedToCapacityRatio", "NodeResourcesFit with scoringStrategy.type: RequestedToCapacityRatio"},
    {"SelectorSpread DefaultPodTopologySpread", "PodTopologySpread"},
    {"NodeLabel", "NodeAffinity with addedAffinity"},
    {"ServiceAffinity", "InterPodAffinity"},
    {"NodePreferAvoidPods", "taints"},
    {"EBSLimits GCEPDLimits AzureDiskLimits CinderLimits", "NodeVolumeLimits"},
};

class ConfigurationReader {
 public:
  explicit ConfigurationReader(std::string_view source) : checker_(source), mapper_(checker_) {}

  absl::Status Read(const Document& document) {
    const Value& root = document.root;
    if (root.is_null()) return absl::OkStatus();
    checker_.Begin(document, root);
    if (std::exchange(has_document_, true))
      checker_.Fail(root, "a configuration is one document, and this is a second");
    if (root.size == 1 && !root["preset"].is_null()) {
      ReadPreset(root["preset"]);
      return checker_.status();
    }
    configuration_.given = true;
    checker_.Choice(checker_.Require(checker_.Mapping(root), "kind"), "KubeSchedulerConfiguration");
    version_ = checker_.Choice(checker_.Require(root, "apiVersion"),
                               "kubescheduler.config.k8s.io/v1 kubescheduler.config.k8s.io/v1beta3 "
                               "kubescheduler.config.k8s.io/v1beta2 kubescheduler.config.k8s.io/v1beta1");
    if (document.repeats_keys) checker_.WarnOfRepeatedKeys(root);
    if (checker_.ok()) ReadRoot(root);
    return checker_.status();
  }

  Configuration Finish() {
    configuration_.warnings = checker_.TakeWarnings();
    return std::move(configuration_);
  }

 private:
  void ReadRoot(const Value& root) {
    OnlyFields(root,
               "apiVersion kind preset profiles extenders percentageOfNodesToScore podInitialBackoffSeconds "
               "podMaxBackoffSeconds parallelism leaderElection clientConnection enableProfiling "
               "enableContentionProfiling delayCacheUntilActive healthzBindAddress metricsBindAddress",
               checker_);
    checker_.Integer(root["parallelism"], 1);
    configuration_.initial_backoff_ms = checker_.Integer(root["podInitialBackoffSeconds"], 1).value_or(1) * 1000;
    configuration_.max_backoff_ms = checker_.Integer(root["podMaxBackoffSeconds"], 1).value_or(10) * 1000;
    if (configuration_.max_backoff_ms < configuration_.initial_backoff_ms) {
      checker_.Fail(root, "podMaxBackoffSeconds", "must be at least podInitialBackoffSeconds");
    }
    ReadProfiles(checker_.List(root["profiles"]));
    const std::optional<int> percentage = checker_.Integer(root["percentageOfNodesToScore"], 0, 100);
    for (ProfileConfiguration& profile : configuration_.profiles) {
      if (!profile.percentage_of_nodes_to_score) profile.percentage_of_nodes_to_score = percentage;
    }
    for (const Value& extender : checker_.List(root["extenders"])) ReadExtender(extender);
    ReadPreset(root["preset"]);
  }

  // berth's own field. It changes the profiles' defaults, so what they say themselves still holds.
  void ReadPreset(const Value& preset) {
    if (preset.is_null() || checker_.Choice(preset, "pack") != "pack") return;
    for (ProfileConfiguration& profile : configuration_.profiles) {
      profile.pack_preset = true;
      // These three spread pods.
      profile.plugins["score"].disabled.emplace_back("NodeResourcesFit");
      profile.plugins["score"].disabled.emplace_back("NodeResourcesBalancedAllocation");
      if (!profile.plugin_args.contains("PodTopologySpread")) profile.default_constraints.emplace();
    }
  }

  void ReadProfiles(const Value& profiles) {
    if (profiles.size > 0) configuration_.profiles.clear();
    std::set<std::string> names;
    for (const Value& from : profiles) {
      if (!checker_.ok()) return;
      OnlyFields(from, "schedulerName percentageOfNodesToScore plugins pluginConfig", checker_);
      ProfileConfiguration& profile = configuration_.profiles.emplace_back();
      if (profiles.size > 1 || !from["schedulerName"].is_null()) {
        profile.scheduler_name = checker_.Name(checker_.Require(from, "schedulerName"), kPathSegment);
      }
      if (!names.insert(profile.scheduler_name).second)
        checker_.Fail(from, "schedulerName", "an earlier profile has this name");
      profile.percentage_of_nodes_to_score = checker_.Integer(from["percentageOfNodesToScore"], 0, 100);
      ReadPlugins(from["plugins"], profile);
      ReadPluginConfig(from["pluginConfig"], profile);
      if (QueueSortOf(profile) != QueueSortOf(configuration_.profiles.front())) {
        checker_.Fail(from, "plugins.queueSort", "must be the same in every profile, since they share one queue");
      }
    }
  }

  static std::vector<std::string> QueueSortOf(const ProfileConfiguration& profile) {
    std::vector<std::string> names;
    if (const auto set = profile.plugins.find("queueSort"); set != profile.plugins.end()) {
      for (const Weighted& plugin : set->second.enabled) {
        if (plugin.name != "PrioritySort") names.push_back(plugin.name);
      }
    }
    return names;
  }

  void ReadPlugins(const Value& plugins, ProfileConfiguration& profile) {
    constexpr std::string_view kPoints =
        "multiPoint preEnqueue queueSort preFilter filter postFilter preScore score reserve permit preBind bind "
        "postBind";
    for (const Value& point : OnlyFields(plugins, kPoints, checker_)) {
      if (OnlyFields(point, "enabled disabled", checker_).is_null()) continue;
      PluginSet& set = profile.plugins[std::string(point.key)];
      std::set<std::string> names;
      for (const Value& plugin : checker_.List(point["enabled"])) {
        std::string name = PluginName(OnlyFields(plugin, "name weight", checker_), true);
        if (!names.insert(name).second) checker_.Fail(plugin, "name", Cat(Quote(name), " is enabled twice"));
        set.enabled.push_back({std::move(name), checker_.Integer(plugin["weight"], 0).value_or(0)});
      }
      for (const Value& plugin : checker_.List(point["disabled"])) {
        std::string name = PluginName(OnlyFields(plugin, "name weight", checker_), false);
        if (!name.empty()) set.disabled.push_back(std::move(name));
      }
    }
  }

  // The name of the plugin. Empty if the entry only disables a plugin that Kubernetes has removed, and can be ignored.
  std::string PluginName(const Value& entry, bool used) {
    const Value& name = checker_.Require(entry, "name");
    for (const auto& [names, successor] : kFormerPlugins) {
      if (!IsOneOf(name.text, names)) continue;
      // In v1beta1 this was the default scorer, so ignoring an entry that disables it would change decisions.
      if (used || (name.text == "NodeResourcesLeastAllocated" && version_.ends_with("v1beta1"))) {
        checker_.Fail(name, Cat(name.text, " is no longer a plugin; its place was taken by ", successor));
      }
      checker_.Warn(name, Cat(name.text, " is no longer a plugin, so disabling it does nothing"));
      return {};
    }
    return std::string(checker_.Name(
        name, {[](std::string_view text) { return text == "*" || kLabelKey.accepts(text); }, "a plugin's name"}));
  }

  void ReadPluginConfig(const Value& entries, ProfileConfiguration& profile) {
    for (const Value& entry : checker_.List(entries)) {
      const std::string name = PluginName(OnlyFields(entry, "name args", checker_), true);
      const Value& args = checker_.Mapping(entry["args"]);
      if (!profile.plugin_args.emplace(name, args.is_null() ? "{}" : JsonOf(args)).second) {
        checker_.Fail(entry, "name", Cat(Quote(name), " is configured twice"));
      }
      ReadPluginArgs(name, args, mapper_, profile);
    }
  }

  void ReadExtender(const Value& from) {
    OnlyFields(from,
               "urlPrefix filterVerb prioritizeVerb preemptVerb bindVerb weight enableHTTPS tlsConfig httpTimeout "
               "nodeCacheCapable managedResources ignorable",
               checker_);
    OnlyFields(from["tlsConfig"], "insecure serverName certFile keyFile caFile certData keyData caData", checker_);
    for (const char* verb : {"filterVerb", "prioritizeVerb", "preemptVerb", "bindVerb"}) checker_.Text(from[verb]);
    for (const char* flag : {"enableHTTPS", "nodeCacheCapable"}) checker_.Boolean(from[flag]);
    checker_.DurationMs(from["httpTimeout"]);
    if (!from["bindVerb"].text.empty() && std::exchange(has_binder_, true))
      checker_.Fail(from["bindVerb"], "only one extender can bind");

    ExtenderConfiguration& extender = configuration_.extenders.emplace_back();
    extender.url_prefix = checker_.Text(checker_.Require(from, "urlPrefix"));
    const bool scores = !from["prioritizeVerb"].text.empty();
    extender.weight =
        checker_.Integer(scores ? checker_.Require(from, "weight") : from["weight"], scores ? 1 : 0).value_or(1);
    extender.ignorable = checker_.Boolean(from["ignorable"]).value_or(false);
    extender.json = JsonOf(from);
    for (const Value& resource : checker_.List(from["managedResources"])) {
      const Value& name = checker_.Require(OnlyFields(resource, "name ignoredByScheduler", checker_), "name");
      if (!IsExtendedResource(checker_.Name(name, kLabelKey)))
        checker_.Fail(name, "must be an extended resource, such as example.com/gpu");
      if (!managed_.emplace(name.text).second) checker_.Fail(name, "is managed twice");
      extender.managed_resources.push_back(
          {std::string(name.text), checker_.Boolean(resource["ignoredByScheduler"]).value_or(false)});
    }
  }

  Checker checker_;
  Mapper mapper_;
  Configuration configuration_;
  std::string version_;
  std::set<std::string> managed_;
  bool has_document_ = false;
  bool has_binder_ = false;
};

}  // namespace

absl::StatusOr<Configuration> ReadConfiguration(std::string_view text, std::string_view source) {
  ConfigurationReader reader(source);
  const auto visit = [&](const Document& document) { return reader.Read(document); };
  BERTH_RETURN_IF_ERROR(ReadDocuments({text, source, false, visit}));
  return reader.Finish();
}

}  // namespace berth::schema
