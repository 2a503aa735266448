#include "engine/intake/limit_ranges.h"

#include <algorithm>
#include <map>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"

namespace berth::intake {
namespace {

using schema::Json;
using AmountList = std::vector<std::unique_ptr<fb::AmountT>>;
using AmountMap = std::map<std::string, int64_t>;
// By manifest key.
using LimitRanges = std::map<std::string, fb::LimitRangeT>;

constexpr std::string_view kLimitRangerNote = "kubernetes.io/limit-ranger";

struct Usage {
  AmountMap requests;
  AmountMap limits;
};

Usage UsageOf(const fb::ResourceRequirementsT* resources) {
  Usage usage;
  if (resources == nullptr) return usage;
  for (const auto& amount : resources->requests) usage.requests[amount->name] = amount->value;
  for (const auto& amount : resources->limits) usage.limits[amount->name] = amount->value;
  return usage;
}

// Sidecars run beside the containers, and each other init container beside the sidecars before it.
AmountMap PeakOf(const fb::PodSpecT& spec, AmountMap Usage::*part) {
  AmountMap running;
  AmountMap peak;
  const auto add = [&](const fb::ContainerT& container, bool stays) {
    const Usage usage = UsageOf(container.resources.get());
    for (const auto& [name, value] : usage.*part) {
      const int64_t sum = cluster::Saturate(cluster::Wide{running[name]} + value);
      peak[name] = std::max(peak[name], sum);
      if (stays) running[name] = sum;
    }
  };
  for (const auto& init : spec.init_containers) add(*init, init->restart_policy == fb::RestartPolicy::Always);
  for (const auto& container : spec.containers) add(*container, true);
  const Usage whole = UsageOf(spec.resources.get());
  for (const auto& [name, value] : whole.*part) peak[name] = value;
  return peak;
}

std::optional<int64_t> AmountIn(const AmountMap& amounts, const std::string& name) {
  const auto found = amounts.find(name);
  return found == amounts.end() ? std::nullopt : std::optional(found->second);
}

// In Kubernetes' words; empty if `usage` is within bounds.
std::string Breach(const fb::LimitRangeItemT& item, const Usage& usage) {
  for (const bool is_max : {false, true}) {
    for (const auto& bound : is_max ? item.max : item.min) {
      const std::string rule = Cat(is_max ? "maximum " : "minimum ", bound->name, " usage per ", item.type, " is ",
                                   schema::FormatAmount(bound->name, bound->value));
      const std::optional<int64_t> request = AmountIn(usage.requests, bound->name);
      const std::optional<int64_t> limit = AmountIn(usage.limits, bound->name);
      const bool needs_limit = is_max && item.type != "PersistentVolumeClaim";
      if (!(needs_limit ? limit : request))
        return Cat(rule, ". No ", needs_limit ? "limit" : "request", " is specified");
      for (const auto& [what, value] : {std::pair("request", request), std::pair("limit", limit)}) {
        if (value && (is_max ? *value > bound->value : *value < bound->value))
          return Cat(rule, ", but ", what, " is ", schema::FormatAmount(bound->name, *value));
      }
    }
  }
  for (const auto& ratio : item.max_limit_request_ratio) {
    const cluster::Wide thousandths =
        ratio->name == "cpu" ? ratio->value : cluster::Wide{ratio->value} * 1000 - ratio->rounded_by;
    const int64_t request = AmountIn(usage.requests, ratio->name).value_or(0);
    const int64_t limit = AmountIn(usage.limits, ratio->name).value_or(0);
    const std::string rule = Cat(ratio->name, " max limit to request ratio per ", item.type, " is ",
                                 static_cast<double>(thousandths) / 1000);
    if (request == 0 || limit == 0)
      return Cat(rule, ", but the ", request == 0 ? "request" : "limit", " is absent or 0");
    if (cluster::Wide{limit} * 1000 > cluster::Wide{cluster::Saturate(thousandths)} * request)
      return Cat(rule, ", but provided ratio is ", static_cast<double>(limit) / static_cast<double>(request));
  }
  return {};
}

std::vector<Usage> UsagesOf(const fb::ObjectT& object, std::string_view type) {
  std::vector<Usage> usages;
  const fb::PodT* pod = object.body.AsPod();
  if (pod == nullptr) {
    if (type == object.kind) usages.push_back({{{"storage", object.body.AsPersistentVolumeClaim()->spec->storage}}});
  } else if (type == "Pod") {
    usages.push_back({PeakOf(*pod->spec, &Usage::requests), PeakOf(*pod->spec, &Usage::limits)});
  } else if (type == "Container") {
    for (const auto* list : {&pod->spec->init_containers, &pod->spec->containers}) {
      for (const auto& container : *list) usages.push_back(UsageOf(container->resources.get()));
    }
  }
  return usages;
}

// Gives each container what it lacks of `defaults_for(its list, its place there)`, which is shaped like `resources`.
// `note` annotates a pod that got any.
template <typename DefaultsFor>
absl::Status FillResources(schema::Manifest& manifest, std::string_view note, DefaultsFor defaults_for) {
  BERTH_ASSIGN_OR_RETURN(Json pod, Json::Parse(manifest.json));
  bool changed = false;
  for (const std::string_view list : {"initContainers", "containers"}) {
    for (size_t i = 0; i < pod.At("spec").At(list).items().size(); ++i) {
      Json& container = pod["spec"][list].items()[i];
      const Json given = container.At("resources");
      const Json& defaults = defaults_for(list, i);
      for (const std::string_view part : {"limits", "requests"}) {
        for (const auto& [name, value] : defaults.At(part).members()) {
          // A limit that is given is the default for its request.
          if (!given.At(part).At(name).is_null() || !given.At("limits").At(name).is_null()) continue;
          container["resources"][part][name] = value;
          changed = true;
        }
      }
    }
  }
  if (!changed) return absl::OkStatus();
  pod["metadata"]["annotations"][kLimitRangerNote] = note;
  BERTH_ASSIGN_OR_RETURN(manifest,
                         schema::ReadManifest(pod, {.source = "with the defaults of a LimitRange",
                                                    .default_namespace = manifest.object->metadata->namespace_name,
                                                    .stored = true}));
  return absl::OkStatus();
}

absl::Status AdmitWithin(const LimitRanges& ranges, schema::Manifest& manifest) {
  const std::string prefix = Cat("LimitRange/", manifest.object->metadata->namespace_name, "/");
  std::vector<std::pair<std::string_view, const fb::LimitRangeItemT*>> items;
  Json defaults;
  const auto add_defaults = [&](std::string_view part, const AmountList& amounts) {
    for (const auto& amount : amounts) {
      if (Json& value = defaults[part][amount->name]; value.is_null())
        value = schema::FormatAmount(amount->name, amount->value);
    }
  };
  for (auto at = ranges.lower_bound(prefix); at != ranges.end() && at->first.starts_with(prefix); ++at) {
    for (const auto& item : at->second.limits) {
      items.emplace_back(std::string_view(at->first).substr(prefix.size()), item.get());
      if (item->type != "Container") continue;
      add_defaults("limits", item->default_limit);
      add_defaults("requests", item->default_request);
    }
  }
  if (manifest.object->kind == "Pod" && !defaults.is_null()) {
    BERTH_RETURN_IF_ERROR(FillResources(manifest, "LimitRanger plugin set default requests or limits",
                                        [&](std::string_view, size_t) -> const Json& { return defaults; }));
  }
  for (const auto& [name, item] : items) {
    for (const Usage& usage : UsagesOf(*manifest.object, item->type)) {
      const std::string breach = Breach(*item, usage);
      if (breach.empty()) continue;
      ObjectRef ref = RefOf(manifest);
      if (ref.name.empty()) ref.name = manifest.object->metadata->generate_name;
      return absl::InvalidArgumentError(Cat(Describe(ref), " is forbidden by LimitRange ", name, ": ", breach));
    }
  }
  return absl::OkStatus();
}

absl::Status KeepDefaults(const state::State& state, const cluster::Pod& old, schema::Manifest& manifest) {
  const std::optional<std::string_view> note = FindLabel(old.shape->record().annotations(), kLimitRangerNote);
  if (!note || old.digest == manifest.object->digest) return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(const std::string text, state.cluster().manifests().Read(Cat("Pod/", old.key)));
  BERTH_ASSIGN_OR_RETURN(const Json stored, Json::Parse(text));
  return FillResources(manifest, *note, [&](std::string_view list, size_t i) -> const Json& {
    const std::vector<Json>& containers = stored.At("spec").At(list).items();
    return (i < containers.size() ? containers[i] : stored).At("resources");
  });
}

LimitRanges StoredRanges(const state::State& state, std::string_view prefix) {
  LimitRanges ranges;
  state.catalog().ForEach(
      prefix, [&](const StoredObject& range) { range.body<fb::LimitRange>().UnPackTo(&ranges[ManifestKeyOf(range)]); });
  return ranges;
}

}  // namespace

absl::Status ApplyLimitRanges(const state::State& state, schema::Manifest& manifest) {
  if (state.behind_api_server()) return absl::OkStatus();
  const LimitRanges ranges = StoredRanges(state, Cat("LimitRange/", manifest.object->metadata->namespace_name, "/"));
  return ranges.empty() ? absl::OkStatus() : AdmitWithin(ranges, manifest);
}

absl::Status ApplyLimitRanges(const state::State& state, BatchContents& batch) {
  // Null for one that the batch deletes.
  std::map<std::string, const fb::LimitRangeT*> changed;
  std::set<std::string> deleted;
  for (const BatchContents::Change& change : batch.changes) {
    if (const auto* apply = std::get_if<BatchContents::Apply>(&change)) {
      if (const fb::LimitRangeT* range = apply->manifest.object->body.AsLimitRange())
        changed[ManifestKeyOf(RefOf(apply->manifest))] = range;
    } else if (const auto* erase = std::get_if<BatchContents::Delete>(&change)) {
      if (erase->object.kind == "LimitRange") changed[ManifestKeyOf(erase->object)] = nullptr;
      if (erase->object.kind == "Pod") deleted.insert(Cat(erase->object.namespace_name, "/", erase->object.name));
    }
  }
  LimitRanges ranges;
  // No name of a namespace is empty.
  std::string loaded_namespace;
  for (BatchContents::Change& change : batch.changes) {
    auto* apply = std::get_if<BatchContents::Apply>(&change);
    if (apply == nullptr) continue;
    const fb::ObjectT& object = *apply->manifest.object;
    const bool is_pod = object.body.type == fb::Body::Pod;
    if (!is_pod && object.body.type != fb::Body::PersistentVolumeClaim) continue;
    const fb::ObjectMetaT& metadata = *object.metadata;
    const std::string path = Cat(metadata.namespace_name, "/", metadata.name);
    const cluster::Pod* old = is_pod && !deleted.contains(path) ? state.cluster().FindPod(path) : nullptr;
    if (old != nullptr && (metadata.uid.empty() || metadata.uid == old->uid)) {
      BERTH_RETURN_IF_ERROR(KeepDefaults(state, *old, apply->manifest));
      continue;
    }
    if (apply->manifest.has_status && !metadata.uid.empty()) continue;
    if (!is_pod && state.volumes().FindClaim(path) != nullptr) continue;
    if (std::exchange(loaded_namespace, metadata.namespace_name) != metadata.namespace_name) {
      const std::string prefix = Cat("LimitRange/", loaded_namespace, "/");
      ranges = StoredRanges(state, prefix);
      for (auto at = changed.lower_bound(prefix); at != changed.end() && at->first.starts_with(prefix); ++at)
        ranges[at->first] = at->second != nullptr ? *at->second : fb::LimitRangeT();
    }
    if (!ranges.empty()) BERTH_RETURN_IF_ERROR(AdmitWithin(ranges, apply->manifest));
  }
  return absl::OkStatus();
}

}  // namespace berth::intake
