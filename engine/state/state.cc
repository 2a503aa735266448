#include "engine/state/state.h"

#include "schema/kinds.h"

namespace berth::state {

State::State(Settings settings, Backoff backoff, cluster::Manifests::Source manifests)
    : settings_(std::move(settings)), backoff_(backoff), cluster_(std::move(manifests)) {
  AddLedger(fb::PromiseKind::Volume, volumes_);
  AddLedger(fb::PromiseKind::Device, devices_);
}

int64_t State::Now(Clock clock) const {
  if (clock == Clock::kWall) return header_.wall_ms;
  return clock == Clock::kHold ? header_.hold_clock_ms : header_.retry_clock_ms;
}

int64_t State::BackoffMs(int64_t failures) const {
  return queue::BackoffMs(std::clamp<int64_t>(failures, 1, UINT32_MAX), backoff_.initial_ms, backoff_.max_ms);
}

const StoredObject* State::FindObject(Family family, std::string_view key) const {
  const auto object_of = [](const auto* holder) { return holder == nullptr ? nullptr : &holder->object; };
  if (family == Family::kNodes) return object_of(cluster_.nodes().Find(key));
  if (family == Family::kPvs) return object_of(volumes_.FindVolume(key));
  if (family == Family::kPvcs) return object_of(volumes_.FindClaim(key));
  return catalog().Find(key);
}

const StoredObject* State::FindObject(std::string_view manifest_key) const {
  const auto [kind, path] = SplitKey(manifest_key);
  return FindObject(schema::FamilyOf(kind), schema::RecordKey(kind, SplitKey(path).first, SplitKey(path).second));
}

std::optional<std::string_view> State::UidOf(std::string_view kind, std::string_view namespace_name,
                                             std::string_view name) const {
  if (kind == "Pod") {
    const Pod* pod = cluster_.FindPod(Cat(namespace_name, "/", name));
    return pod == nullptr ? std::nullopt : std::optional<std::string_view>(pod->uid);
  }
  const StoredObject* object = FindObject(schema::FamilyOf(kind), schema::RecordKey(kind, namespace_name, name));
  return object == nullptr ? std::nullopt : std::optional(object->uid());
}

void State::ForEachObject(absl::FunctionRef<void(const StoredObject&)> visit) const {
  catalog().ForEach("", visit);
  for (const cluster::Slot slot : cluster_.nodes().all()) visit(cluster_.nodes().at(slot).object);
  for (const auto& [name, volume] : volumes_.volumes()) visit(volume.object);
  for (const auto& [key, claim] : volumes_.claims()) visit(claim.object);
}

std::string State::GateOn(const Pod& pod) const {
  if (pod.deletion_time) return "it is being deleted";
  const framework::Profile* profile = framework_.ProfileOf(*pod.shape);
  if (profile == nullptr) {
    const std::string_view name = View(pod.shape->spec().scheduler_name());
    return Cat("no profile has its schedulerName \"", name.empty() ? "default-scheduler" : name, "\"");
  }
  std::string gates;
  for (const fb::Named* gate : Each(profile->honors_gates ? pod.shape->spec().scheduling_gates() : nullptr)) {
    gates += Cat(gates.empty() ? "" : " ", View(gate->name()));
  }
  return gates.empty() ? gates : Cat("waiting for scheduling gates: [", gates, "]");
}

bool State::NeedsSecondFormat(const StoredObject& object) const {
  // Devices are promised for a claim, or for the extended resource of a class.
  if (object->body_type() == fb::Body::ResourceClaim || object->body_type() == fb::Body::DeviceClass)
    return settings_.device_claims;
  if (object->body_type() == fb::Body::ResourceQuota || object.body<fb::PodGroup>().dialect() == fb::Dialect::Kai)
    return true;
  return object->body_type() == fb::Body::Queue || object->body_type() == fb::Body::CronJob ||
         object->body_type() == fb::Body::LimitRange ||
         (settings_.workload_controllers && object.body<fb::Workload>().needs_second_format());
}

uint32_t State::FormatNeeded() const {
  // Builds of format 1 cannot read such a configuration.
  if (framework_.has_preset) return 2;
  if (cluster_.has_later_gangs()) return 2;
  // Builds of format 1 call a deprovision damage, would never finish a deletion, and have no wall clock.
  const bool second = effects_.has_deprovisions() || notes_.HasAny(kDeleting) || timers_.First(Clock::kWall) != nullptr;
  // They would put pods on a fenced node, count a resized pod by its spec, and leave a move half done.
  const bool in_motion =
      !cluster_.nodes().fenced().empty() || (settings_.resizes && cluster_.has_resizes()) || notes_.HasAny(kMoves);
  // Nor can their hosts say that a pod has become ready.
  return second || in_motion || second_format_objects_ > 0 || settings_.readiness_reports ? 2 : 1;
}

}  // namespace berth::state
