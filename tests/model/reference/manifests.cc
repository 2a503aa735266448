#include "tests/model/reference/manifests.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

namespace berth::model {
namespace {

// JSON text. Objects and arrays leave out what is empty, and are empty themselves if nothing remains.
using Json = std::string;
using Fields = std::vector<std::pair<std::string, Json>>;

constexpr char kDriver[] = "csi.example.com";

Json Text(const std::string& text) { return text.empty() ? "" : absl::StrCat("\"", text, "\""); }
Json Number(int64_t number) { return absl::StrCat(number); }
Json Boolean(bool value) { return value ? "true" : "false"; }
Json Only(bool wanted, const Json& json) { return wanted ? json : ""; }

Json Enclose(const char* open, Names parts, const char* close) {
  std::erase(parts, "");
  return parts.empty() ? "" : absl::StrCat(open, absl::StrJoin(parts, ","), close);
}

Json Object(const Fields& fields) {
  Names parts;
  for (const auto& [key, value] : fields) parts.push_back(Only(!value.empty(), absl::StrCat(Text(key), ":", value)));
  return Enclose("{", parts, "}");
}

Json List(const Names& items) { return Enclose("[", items, "]"); }

template <typename Range, typename Write>
Json List(const Range& items, Write write) {
  Names parts;
  for (const auto& item : items) parts.push_back(write(item));
  return List(parts);
}

Json Map(const Labels& labels) {
  Fields fields;
  for (const auto& [key, value] : labels) fields.emplace_back(key, Text(value));
  return Object(fields);
}

Json Quantities(const Amounts& amounts) {
  Labels texts;
  for (const auto& [name, amount] : amounts) texts[name] = absl::StrCat(amount, name == "cpu" ? "m" : "");
  return Map(texts);
}

Json Resource(const char* api_version, const char* kind, const Fields& metadata, Fields rest) {
  rest.insert(rest.begin(), {{"apiVersion", Text(api_version)}, {"kind", Text(kind)}, {"metadata", Object(metadata)}});
  return Object(rest);
}

Json WriteRequirement(const Requirement& r) {
  return Object({{"key", Text(r.key)}, {"operator", Text(r.op)}, {"values", List(r.values, Text)}});
}

Json WriteSelector(const std::optional<Selector>& selector) {
  if (!selector || selector->empty()) return Only(selector.has_value(), "{}");
  return Object(
      {{"matchLabels", Map(selector->labels)}, {"matchExpressions", List(selector->expressions, WriteRequirement)}});
}

Json WriteNodeTerm(const NodeTerm& term) {
  return Object({{"matchExpressions", List(term.expressions, WriteRequirement)},
                 {"matchFields", List(term.fields, WriteRequirement)}});
}

Json WriteRequiredNodes(const std::vector<NodeTerm>& terms) {
  const auto required = [](const NodeTerm& term) { return Only(term.weight == 0, WriteNodeTerm(term)); };
  return Object({{"nodeSelectorTerms", List(terms, required)}});
}

Json WriteNodeAffinity(const std::vector<NodeTerm>& terms) {
  const auto preferred = [](const NodeTerm& term) {
    return Only(term.weight != 0, Object({{"weight", Number(term.weight)}, {"preference", WriteNodeTerm(term)}}));
  };
  return Object({{"requiredDuringSchedulingIgnoredDuringExecution", WriteRequiredNodes(terms)},
                 {"preferredDuringSchedulingIgnoredDuringExecution", List(terms, preferred)}});
}

Json WritePodAffinity(const std::vector<PodTerm>& terms, bool anti) {
  Names required;
  Names preferred;
  for (const PodTerm& term : terms) {
    if (term.anti != anti) continue;
    const Json json = Object({{"topologyKey", Text(term.topology_key)},
                              {"labelSelector", WriteSelector(term.selector)},
                              {"namespaces", List(term.namespaces, Text)},
                              {"namespaceSelector", WriteSelector(term.namespace_selector)},
                              {"matchLabelKeys", List(term.match_keys, Text)},
                              {"mismatchLabelKeys", List(term.mismatch_keys, Text)}});
    if (term.weight == 0) {
      required.push_back(json);
    } else {
      preferred.push_back(Object({{"weight", Number(term.weight)}, {"podAffinityTerm", json}}));
    }
  }
  return Object({{"requiredDuringSchedulingIgnoredDuringExecution", List(required)},
                 {"preferredDuringSchedulingIgnoredDuringExecution", List(preferred)}});
}

Json WriteSpread(const Spread& spread) {
  return Object({{"maxSkew", Number(spread.max_skew)},
                 {"topologyKey", Text(spread.topology_key)},
                 {"whenUnsatisfiable", Text(spread.hard ? "DoNotSchedule" : "ScheduleAnyway")},
                 {"labelSelector", WriteSelector(spread.selector)},
                 {"minDomains", Only(spread.min_domains > 1, Number(spread.min_domains))},
                 {"nodeAffinityPolicy", Only(!spread.honor_affinity, Text("Ignore"))},
                 {"nodeTaintsPolicy", Only(spread.honor_taints, Text("Honor"))},
                 {"matchLabelKeys", List(spread.match_keys, Text)}});
}

Json WriteContainers(const Pod& pod, bool init) {
  const auto port = [](const Port& p) {
    return Object({{"containerPort", Number(p.number)},
                   {"hostPort", Number(p.number)},
                   {"protocol", Text(p.protocol)},
                   {"hostIP", Only(p.address != "0.0.0.0", Text(p.address))}});
  };
  int index = 0;
  return List(pod.containers, [&](const Container& container) {
    // An extended resource must have a limit equal to its request.
    Amounts limits;
    if (container.requests.contains(kGpu)) limits[kGpu] = container.requests.at(kGpu);
    const Json json =
        Object({{"name", Text(absl::StrCat("c", index++))},
                {"image", Text(container.image)},
                {"restartPolicy", Only(container.kind == Container::kSidecar, Text("Always"))},
                {"ports", List(container.ports, port)},
                {"resources", Object({{"requests", Quantities(container.requests)}, {"limits", Quantities(limits)}})}});
    return Only(init == (container.kind != Container::kMain), json);
  });
}

Json WriteMounts(const Pod& pod) {
  Names mounts;
  const auto add = [&](const char* source, const Fields& fields) {
    mounts.push_back(Object({{"name", Text(absl::StrCat("v", mounts.size()))}, {source, Object(fields)}}));
  };
  for (const std::string& claim : pod.claims) add("persistentVolumeClaim", {{"claimName", Text(claim)}});
  for (const Disk& disk : pod.disks) {
    add("gcePersistentDisk", {{"pdName", Text(disk.name)}, {"readOnly", Boolean(disk.read_only)}});
  }
  return List(mounts);
}

Json WriteToleration(const Toleration& toleration) {
  return Object({{"key", Text(toleration.key)},
                 {"operator", Text(toleration.value ? "Equal" : "Exists")},
                 {"value", Text(toleration.value.value_or(""))},
                 {"effect", Text(toleration.effect)}});
}

Json Minute(int minute) { return Text(absl::StrCat("2024-01-01T00:", absl::Dec(minute, absl::kZeroPad2), ":00Z")); }

Json WritePluginArguments(const Configuration& c) {
  const auto weighted = [](const auto& entry) {
    return Object({{"name", Text(entry.first)}, {"weight", Number(entry.second)}});
  };
  const auto point = [](const auto& entry) {
    return Object({{"utilization", Number(entry.first)}, {"score", Number(entry.second)}});
  };
  const auto plugin = [](const char* name, const Fields& arguments) {
    return Only(!Object(arguments).empty(), Object({{"name", Text(name)}, {"args", Object(arguments)}}));
  };
  const Json strategy = Object({{"type", Text(c.strategy)},
                                {"resources", List(c.scored, weighted)},
                                {"requestedToCapacityRatio", Object({{"shape", List(c.shape, point)}})}});
  return List(
      {plugin("NodeResourcesFit", {{"scoringStrategy", strategy}}),
       plugin("NodeResourcesBalancedAllocation",
              {{"resources", List(c.balanced, [&](const auto& name) { return weighted(std::pair(name, 1)); })}}),
       plugin("InterPodAffinity", {{"hardPodAffinityWeight", Number(c.hard_affinity_weight)},
                                   {"ignorePreferredTermsOfExistingPods", Boolean(c.ignore_existing_preferences)}}),
       plugin("PodTopologySpread",
              {{"defaultingType", Only(c.default_spread.has_value(), Text("List"))},
               {"defaultConstraints", List(c.default_spread.value_or(std::vector<Spread>()), WriteSpread)}}),
       plugin("NodeAffinity", {{"addedAffinity", WriteNodeAffinity(c.added_affinity)}})});
}

}  // namespace

std::string Manifest(const Node& node) {
  const auto taint = [](const Taint& t) {
    return Object({{"key", Text(t.key)}, {"value", Text(t.value)}, {"effect", Text(t.effect)}});
  };
  const auto image = [](const auto& entry) {
    return Object({{"names", List({Text(entry.first)})}, {"sizeBytes", Number(entry.second)}});
  };
  return Resource(
      "v1", "Node", {{"name", Text(node.name)}, {"labels", Map(node.labels)}},
      {{"spec", Object({{"unschedulable", Boolean(node.unschedulable)}, {"taints", List(node.taints, taint)}})},
       {"status", Object({{"allocatable", Quantities(node.allocatable)}, {"images", List(node.images, image)}})}});
}

std::string Manifest(const Pod& pod) {
  const Json spec = Object({{"nodeName", Text(pod.node_name)},
                            {"priority", Number(pod.priority)},
                            {"preemptionPolicy", Only(!pod.preempts, Text("Never"))},
                            {"initContainers", WriteContainers(pod, true)},
                            {"containers", WriteContainers(pod, false)},
                            {"overhead", Quantities(pod.overhead)},
                            {"nodeSelector", Map(pod.node_selector)},
                            {"tolerations", List(pod.tolerations, WriteToleration)},
                            {"affinity", Object({{"nodeAffinity", WriteNodeAffinity(pod.node_affinity)},
                                                 {"podAffinity", WritePodAffinity(pod.affinity, false)},
                                                 {"podAntiAffinity", WritePodAffinity(pod.affinity, true)}})},
                            {"topologySpreadConstraints", List(pod.spread, WriteSpread)},
                            {"volumes", WriteMounts(pod)},
                            {"schedulingGroup", Object({{"podGroupName", Text(pod.group)}})}});
  const Json status = Object({{"phase", Only(pod.finished, Text("Succeeded"))},
                              {"startTime", pod.start_time ? Minute(*pod.start_time) : ""},
                              {"nominatedNodeName", Text(pod.nominated)}});
  return Resource("v1", "Pod",
                  {{"namespace", Text(pod.namespace_name)},
                   {"name", Text(pod.name)},
                   {"labels", Map(pod.labels)},
                   {"annotations", Map(pod.annotations)},
                   {"deletionTimestamp", Only(pod.deleting, Minute(59))}},
                  {{"spec", spec}, {"status", status}});
}

std::string Manifest(const Volume& volume, const Claim* holder) {
  Fields spec = {{"storageClassName", Text(volume.storage_class)},
                 {"capacity", Quantities({{"storage", volume.capacity}})},
                 {"accessModes", List(volume.modes, Text)},
                 {"nodeAffinity", Object({{"required", WriteRequiredNodes(volume.node_affinity)}})},
                 {"csi", Only(volume.csi, Map({{"driver", kDriver}, {"volumeHandle", volume.name}}))},
                 {"hostPath", Only(!volume.csi, Map({{"path", "/data"}}))}};
  if (holder != nullptr) {
    spec.emplace_back("claimRef", Map({{"namespace", holder->namespace_name}, {"name", holder->name}}));
  }
  return Resource("v1", "PersistentVolume", {{"name", Text(volume.name)}, {"labels", Map(volume.labels)}},
                  {{"spec", Object(spec)}});
}

std::string Manifest(const Claim& claim) {
  return Resource("v1", "PersistentVolumeClaim",
                  {{"namespace", Text(claim.namespace_name)}, {"name", Text(claim.name)}},
                  {{"spec", Object({{"storageClassName", Text(claim.storage_class)},
                                    {"accessModes", List({Text(claim.mode)})},
                                    {"resources", Object({{"requests", Quantities({{"storage", claim.size}})}})},
                                    {"selector", WriteSelector(claim.selector)},
                                    {"volumeName", Text(claim.volume)}})}});
}

std::string Manifest(const std::string& name, const Service& service) {
  return Resource("v1", "Service", {{"namespace", Text(service.namespace_name)}, {"name", Text(name)}},
                  {{"spec", Object({{"selector", Map(service.selector)}})}});
}

std::string Manifest(const std::string& name, const Budget& budget) {
  return Resource("policy/v1", "PodDisruptionBudget",
                  {{"namespace", Text(budget.namespace_name)}, {"name", Text(name)}},
                  {{"spec", Object({{"minAvailable", Number(1)}, {"selector", WriteSelector(budget.selector)}})},
                   {"status", Object({{"disruptionsAllowed", Number(budget.allowed)}})}});
}

std::string Manifest(const Configuration& configuration) {
  const auto weighted = [](const auto& entry) {
    return Object({{"name", Text(entry.first)}, {"weight", Number(entry.second)}});
  };
  const Json plugins = Object({{"score", Object({{"enabled", List(configuration.weights, weighted)}})}});
  return Resource(
      "kubescheduler.config.k8s.io/v1", "KubeSchedulerConfiguration", {},
      {{"profiles", List({Object({{"plugins", plugins}, {"pluginConfig", WritePluginArguments(configuration)}})})}});
}

std::string NamespaceManifest(const std::string& name, const Labels& labels) {
  return Resource("v1", "Namespace", {{"name", Text(name)}, {"labels", Map(labels)}}, {});
}

std::string StorageClassManifest(const std::string& name) {
  return Resource(
      "storage.k8s.io/v1", "StorageClass", {{"name", Text(name)}},
      {{"provisioner", Text("kubernetes.io/no-provisioner")}, {"volumeBindingMode", Text("WaitForFirstConsumer")}});
}

std::string CsiNodeManifest(const std::string& node, int64_t attach_limit) {
  const Json driver = Object(
      {{"name", Text(kDriver)}, {"nodeID", Text(node)}, {"allocatable", Object({{"count", Number(attach_limit)}})}});
  return Resource("storage.k8s.io/v1", "CSINode", {{"name", Text(node)}},
                  {{"spec", Object({{"drivers", List({driver})}})}});
}

}  // namespace berth::model
