// A PodGroup's status, in each dialect's own words.
#include "engine/controllers/gangs/gang_controller.h"
#include "schema/base/scalars.h"

namespace berth::controllers {

void GangController::AddStatus(const cluster::Group& group, const ObjectRef& ref, const fb::GroupSpec& spec,
                               const std::string& path, std::vector<GroupStatus>& statuses) const {
  const gang::Census census(group, path);
  GroupStatus status{ref,           path,         spec.min_member(), census.members,
                     census.placed, census.bound, census.succeeded,  census.failed};
  for (const Pod* pod : group.members) {
    if (pod->queue && pod->entry != nullptr && SubgroupOf(*pod) == path && census.placed < spec.min_member()) {
      status.message = message_of_(*pod);
      break;
    }
  }
  statuses.push_back(std::move(status));
  for (const fb::GroupSpec* child : Each(spec.sub_groups())) {
    AddStatus(group, ref, *child, Cat(path, path.empty() ? "" : ".", View(child->name())), statuses);
  }
}

std::vector<GroupStatus> GangController::StatusOfGroup(const StoredObject& pod_group) const {
  const auto& spec = pod_group.body<fb::PodGroup>();
  const cluster::Group* group =
      state_.cluster().FindGroup(cluster::GroupKey(spec.dialect(), pod_group.namespace_name(), pod_group.name()));
  const cluster::Group empty{};
  std::vector<GroupStatus> statuses;
  AddStatus(group != nullptr ? *group : empty, RefOfManifestKey(ManifestKeyOf(pod_group)), OrEmpty(spec.root()), "",
            statuses);
  return statuses;
}

// When each of Naglfar's groups that is serving its reschedule delay may be tried again.
schema::Json GangController::RescheduleTimesOf(const StoredObject& pod_group) const {
  schema::Json status;
  const cluster::Group* group =
      state_.cluster().FindGroup(cluster::GroupKey(fb::Dialect::Naglfar, pod_group.namespace_name(), pod_group.name()));
  if (group == nullptr) return status;
  for (const Pod* pod : group->members) {
    const bool delayed = pod->queue && pod->entry && pod->entry->serves_backoff;
    const int64_t wait_ms = delayed ? pod->entry->backoff_until_ms - state_.Now(state::Clock::kRetry) : 0;
    if (wait_ms <= 0) continue;
    status["rescheduleTimes"][View(pod->shape->spec().group()->path())] =
        schema::FormatTimestamp((state_.Now(state::Clock::kWall) + wait_ms) / 1000);
  }
  return status;
}

schema::Json GangController::StatusOf(const StoredObject& object) const {
  if (object->body_type() != fb::Body::PodGroup) return {};
  const fb::Dialect dialect = object.body<fb::PodGroup>().dialect();
  if (dialect == fb::Dialect::Naglfar) return RescheduleTimesOf(object);

  const GroupStatus group = StatusOfGroup(object).front();
  const bool volcano = dialect == fb::Dialect::Volcano;
  const bool running = group.bound > 0 && group.bound + (volcano ? group.succeeded : 0) >= group.min_member;
  schema::Json status;
  if (dialect == fb::Dialect::Kubernetes) {
    status["conditions"].Append(
        Condition("PodGroupScheduled", running, running ? "Scheduled" : "Unschedulable", group.message));
    return status;
  }
  std::string_view phase = "Pending";
  if (running) {
    phase = "Running";
  } else if (group.members == 0 && group.succeeded > 0 && group.succeeded >= group.min_member) {
    phase = volcano ? "Completed" : "Finished";
  } else if (group.members == 0 && group.failed > 0 && !volcano) {
    phase = "Failed";
  } else if (group.bound > 0 && volcano) {
    phase = "Unknown";
  } else if (group.placed > 0) {
    phase = volcano ? "Inqueue" : "Scheduling";
  }
  status["phase"] = phase;
  status["running"] = group.bound;
  status["succeeded"] = group.succeeded;
  status["failed"] = group.failed;
  if (volcano && !group.message.empty()) {
    status["conditions"].Append(Condition("Unschedulable", true, "NotEnoughResources", group.message));
  }
  return status;
}

}  // namespace berth::controllers
