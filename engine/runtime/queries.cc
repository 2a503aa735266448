// The calls that only look.
#include <absl/strings/numbers.h>

#include "engine/core/inspect.h"
#include "engine/runtime/impl.h"
#include "engine/runtime/render.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth {
namespace {

bool Satisfies(const FlatLabels* labels, const fb::RequirementT& requirement) {
  const std::optional<std::string_view> value = FindLabel(labels, requirement.key);
  if (requirement.op != fb::Operator::Gt && requirement.op != fb::Operator::Lt) {
    return cluster::Meets(requirement.op, value.has_value(),
                          value && std::ranges::count(requirement.values, *value) > 0);
  }
  int64_t number = 0;
  int64_t bound = 0;
  return value && absl::SimpleAtoi(ToAbsl(*value), &number) && absl::SimpleAtoi(requirement.values.at(0), &bound) &&
         (requirement.op == fb::Operator::Gt ? number > bound : number < bound);
}

bool Selects(const fb::LabelSelectorT& selector, const FlatLabels* labels) {
  return std::ranges::all_of(selector.match_expressions, [&](const auto& each) { return Satisfies(labels, *each); });
}

const FlatLabels* LabelsOf(const core::State& state, std::string_view manifest_key) {
  const auto [kind, path] = SplitKey(manifest_key);
  if (kind == "Pod") {
    const core::Pod* pod = state.cluster.FindPod(path);
    return pod == nullptr ? nullptr : pod->shape->record().labels();
  }
  const StoredObject* object =
      state.FindObject(schema::FamilyOf(kind), schema::RecordKey(kind, SplitKey(path).first, SplitKey(path).second));
  return object == nullptr ? nullptr : object->metadata().labels();
}

}  // namespace

absl::StatusOr<Object> Scheduler::Get(const ObjectRef& object) const {
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<Object> {
    BERTH_ASSIGN_OR_RETURN(const ObjectRef ref, core.Resolve(object));
    const std::string key = schema::ManifestKey(ref.kind, ref.namespace_name, ref.name);
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> manifest, impl_->store().Get(Family::kManifests, key));
    return Render(core.state(), key, manifest.value_or("{"));
  });
}

absl::StatusOr<std::vector<Object>> Scheduler::List(const Query& query) const {
  BERTH_ASSIGN_OR_RETURN(const fb::LabelSelectorT selector, schema::ParseLabelSelector(query.label_selector));
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<std::vector<Object>> {
    std::vector<std::string> prefixes = {""};
    if (!query.kind.empty()) {
      prefixes = schema::ResolveKind(query.kind, core.state().cluster.catalog().Kinds());
      std::ranges::sort(prefixes);
      for (std::string& prefix : prefixes) prefix += '/';
    }
    std::vector<Object> objects;
    const auto visit = [&](std::string_view key, std::string_view manifest) -> absl::Status {
      const std::string_view namespace_name = SplitKey(SplitKey(key).second).first;
      const bool elsewhere =
          !namespace_name.empty() && !query.namespace_name.empty() && namespace_name != query.namespace_name;
      if (elsewhere || !Selects(selector, LabelsOf(core.state(), key))) return absl::OkStatus();
      BERTH_ASSIGN_OR_RETURN(objects.emplace_back(), Render(core.state(), key, manifest));
      return absl::OkStatus();
    };
    for (const std::string& prefix : prefixes)
      BERTH_RETURN_IF_ERROR(impl_->store().Scan(Family::kManifests, prefix, visit));
    return objects;
  });
}

absl::StatusOr<std::vector<Effect>> Scheduler::OpenEffects() const {
  return impl_->Read([](core::Core& core) -> absl::StatusOr<std::vector<Effect>> {
    std::vector<Effect> effects;
    for (const auto& [id, effect] : core.state().effects.all()) {
      if (effect.offerable()) effects.push_back(core.state().effects.Describe(id));
    }
    return effects;
  });
}

absl::StatusOr<PodStatus> Scheduler::GetPodStatus(const ObjectRef& pod) const {
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<PodStatus> {
    BERTH_ASSIGN_OR_RETURN(const core::Pod* found, core.FindPod(pod));
    return core::StatusOf(core.state(), *found);
  });
}

absl::StatusOr<std::vector<PodStatus>> Scheduler::ListPodStatus(const Query& query) const {
  BERTH_ASSIGN_OR_RETURN(const fb::LabelSelectorT selector, schema::ParseLabelSelector(query.label_selector));
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<std::vector<PodStatus>> {
    std::vector<std::pair<std::string_view, const core::Pod*>> pods;
    core.state().cluster.ForEachPod([&](const core::Pod& pod) {
      if (!query.namespace_name.empty() && pod.namespace_name() != query.namespace_name) return;
      if (Selects(selector, pod.shape->record().labels())) pods.emplace_back(pod.key, &pod);
    });
    std::ranges::sort(pods);
    std::vector<PodStatus> statuses;
    statuses.reserve(pods.size());
    for (const auto& [key, pod] : pods) statuses.push_back(core::StatusOf(core.state(), *pod));
    return statuses;
  });
}

absl::StatusOr<std::vector<NodeUsage>> Scheduler::ListNodeUsage() const {
  return impl_->Read(
      [](core::Core& core) { return absl::StatusOr<std::vector<NodeUsage>>(core::UsageOfNodes(core.state())); });
}

absl::StatusOr<std::vector<GroupStatus>> Scheduler::ListGroupStatus() const {
  return impl_->Read([](core::Core& core) -> absl::StatusOr<std::vector<GroupStatus>> {
    std::vector<GroupStatus> statuses;
    core.state().cluster.catalog().ForEach("PodGroup.", [&](const StoredObject& object) {
      if (object->body_type() != fb::Body::PodGroup) return;
      std::ranges::move(core::StatusOfGroup(core.state(), object), std::back_inserter(statuses));
    });
    return statuses;
  });
}

absl::StatusOr<std::vector<HistoryEntry>> Scheduler::History(const std::optional<ObjectRef>& pod) const {
  const std::string wanted =
      pod ? Cat(pod->namespace_name.empty() ? "default" : pod->namespace_name, "/", pod->name) : "";
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<std::vector<HistoryEntry>> {
    std::vector<HistoryEntry> entries;
    BERTH_RETURN_IF_ERROR(impl_->store().Scan(Family::kHistory, "", [&](std::string_view key, std::string_view value) {
      const auto* chunk = core.state().Load(Family::kHistory, key, value).ok()
                              ? flatbuffers::GetRoot<fb::History>(value.data())
                              : nullptr;
      if (chunk == nullptr)
        return absl::DataLossError(Cat("history record ", key, " is malformed; use `berth repair`"));
      for (const fb::HistoryEntry* entry : Each(chunk->entries())) {
        if (pod && View(entry->pod()) != wanted) continue;
        const auto [namespace_name, name] = SplitKey(View(entry->pod()));
        entries.push_back({std::chrono::system_clock::from_time_t(chunk->time()),
                           {"Pod", std::string(namespace_name), std::string(name)},
                           std::string(View(entry->event())),
                           std::string(View(entry->node())),
                           std::string(View(entry->detail()))});
      }
      return absl::OkStatus();
    }));
    return entries;
  });
}

absl::StatusOr<Explanation> Scheduler::Explain(const ObjectRef& pod, const ExplainOptions& options) const {
  return impl_->Read([&](core::Core& core) -> absl::StatusOr<Explanation> {
    BERTH_ASSIGN_OR_RETURN(core::Pod * found, core.FindPod(pod));
    return core.Explain(*found, options);
  });
}

absl::StatusOr<std::vector<Explanation>> Scheduler::Explain(Batch pods, const ExplainOptions& options) const {
  return impl_->Read([&](core::Core& core) { return core.Explain(std::move(pods.contents()), options); });
}

Metrics Scheduler::metrics() const { return impl_->metrics(); }
StoreInfo Scheduler::info() const { return impl_->info(); }

}  // namespace berth
