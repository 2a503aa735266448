#include "engine/state/needs.h"

namespace berth::state {
namespace {

using cluster::AppendNumber;

void AppendText(std::string& key, const flatbuffers::String* text) {
  AppendNumber(key, View(text).size());
  key += View(text);
}

void AppendRequirements(std::string& key, const flatbuffers::Vector<flatbuffers::Offset<fb::Requirement>>* list) {
  AppendNumber(key, Each(list).size());
  for (const fb::Requirement* requirement : Each(list)) {
    AppendText(key, requirement->key());
    AppendNumber(key, uint64_t{Each(requirement->values()).size()} << 8 | static_cast<uint8_t>(requirement->op()));
    for (const flatbuffers::String* value : Each(requirement->values())) AppendText(key, value);
  }
}

void AppendNodeConstraints(std::string& key, const fb::PodSpec& spec) {
  AppendNumber(key, Each(spec.node_selector()).size());
  for (const fb::Label* label : Each(spec.node_selector())) {
    AppendText(key, label->key());
    AppendText(key, label->value());
  }
  AppendNumber(key, Each(spec.tolerations()).size());
  for (const fb::Toleration* toleration : Each(spec.tolerations())) {
    AppendText(key, toleration->key());
    AppendText(key, toleration->value());
    AppendNumber(key,
                 uint64_t{static_cast<uint8_t>(toleration->op())} << 8 | static_cast<uint8_t>(toleration->effect()));
  }
  AppendText(key, spec.node_name());
  const fb::NodeSelector* required = OrEmpty(OrEmpty(spec.affinity()).node_affinity()).required();
  if (required == nullptr) return;
  AppendNumber(key, Each(required->node_selector_terms()).size());
  for (const fb::NodeSelectorTerm* term : Each(required->node_selector_terms())) {
    AppendRequirements(key, term->match_expressions());
    AppendRequirements(key, term->match_fields());
  }
}

// Another queueSort's order is not that of the index.
bool WaitsAloneForRoom(const framework::Profile& profile, const cluster::Pod& pod) {
  constexpr cluster::Events kRoom = cluster::kNodeChanged | cluster::kRoomFreed;
  return (pod.entry->wake_on & kRoom) == kRoom && !pod.entry->serves_backoff && pod.nominated == nullptr &&
         profile.queue_sort.empty();
}

}  // namespace

bool HasOutsideRules(const framework::Framework& framework, const Settings& settings) {
  return !settings.host_plugins.empty() || !settings.host_extenders.empty() || !framework.extenders.empty();
}

std::optional<queue::Need> NeedOf(const framework::Framework& framework, const Settings& settings,
                                  const cluster::Pod& pod) {
  if (pod.entry == nullptr || pod.entry->queue != fb::QueueName::Unschedulable) return std::nullopt;
  const framework::Profile& profile = *framework.ProfileOf(*pod.shape);
  const bool alone = pod.group == nullptr;
  if (alone ? !WaitsAloneForRoom(profile, pod) || HasOutsideRules(framework, settings) : pod.entry->seats_needed == 0)
    return std::nullopt;

  queue::Need need;
  std::string& key = need.class_key;
  const cluster::RequestList needed = profile.RoomNeeded(*pod.shape);
  AppendNumber(key, reinterpret_cast<uintptr_t>(&profile));
  AppendNumber(key, needed.size() << 1 | (profile.MayPreempt(*pod.shape) ? 1 : 0));
  for (const cluster::Request& request : needed) AppendNumber(key, request.resource.id());
  if (!alone) {
    AppendNumber(key, static_cast<uint32_t>(pod.priority()));
    for (const cluster::Request& request : needed) AppendNumber(key, request.amount);
    if (const auto rules = RulesOf(framework.cluster.catalog(), pod)) key += View(rules->pod_group->topology_key());
    need.amounts = {pod.entry->seats_needed};
    return need;
  }

  AppendNodeConstraints(key, pod.shape->spec());
  need.amounts = {-int64_t{pod.priority()}, pod.entry->backoff_until_ms};
  for (const cluster::Request& request : needed) need.amounts.push_back(request.amount);
  for (const framework::Plugin* plugin : profile.filters) {
    if (need.anchors.empty()) need.anchors = plugin->Anchors(framework.cluster, *pod.shape);
  }
  return need;
}

}  // namespace berth::state
