// A PodGroup's status, in each dialect's own words.
#include "engine/controllers/gangs/gang_controller.h"
#include "schema/base/scalars.h"

namespace berth::controllers {
namespace {

// In the order of the tests in scheduler-plugins' controller, last first.
std::string_view CoschedulingPhase(const GroupStatus& group, int64_t pods, int64_t running) {
  const int64_t minimum = std::max<int64_t>(group.min_member, 1);
  if (pods < minimum) return "Pending";
  if (group.succeeded >= minimum) return "Finished";
  if (group.failed > 0 && group.failed + running + group.succeeded >= minimum) return "Failed";
  return running + group.succeeded >= minimum ? "Running" : "Scheduling";
}

std::string_view VolcanoPhase(const GroupStatus& group, bool scheduled) {
  if (scheduled) return "Running";
  if (group.members == 0 && group.succeeded > 0 && group.succeeded >= group.min_member) return "Completed";
  return group.bound > 0 ? "Unknown" : group.placed > 0 ? "Inqueue" : "Pending";
}

}  // namespace

void GangController::AddStatus(const cluster::Group& group, const ObjectRef& ref, const fb::GroupSpec& spec,
                               const std::string& path, std::vector<GroupStatus>& statuses) const {
  const gang::Census census(state_.catalog(), group, path);
  GroupStatus status{ref,           path,         spec.min_member(), census.members,
                     census.placed, census.bound, census.succeeded,  census.failed};
  for (const Pod* pod : group.members) {
    if (pod->queue && pod->entry != nullptr && SubgroupOf(*pod) == path &&
        census.placed + census.credited < spec.min_member()) {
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

std::vector<GroupStatus> GangController::StatusOfImpliedGroups() const {
  std::vector<GroupStatus> statuses;
  if (!state_.cluster().has_later_gangs()) return statuses;
  std::map<std::string_view, const cluster::Group*> groups;
  state_.cluster().ForEachPod([&](const Pod& pod) {
    if (pod.group != nullptr) groups.emplace(pod.group->key, pod.group);
  });
  for (const auto& [key, group] : groups) {
    const fb::PodGroup* spec = SpecOf(state_.catalog(), *group);
    if (spec != nullptr && FindPodGroup(state_.catalog(), *group) == nullptr)
      AddStatus(*group, {"PodGroup", group->namespace_name, group->name}, OrEmpty(spec->root()), "", statuses);
  }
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
  const bool scheduled = group.bound > 0 && group.bound + group.succeeded >= group.min_member;
  schema::Json status;
  if (dialect == fb::Dialect::Kubernetes) {
    const bool beta = object.body<fb::PodGroup>().beta();
    // The newer condition speaks of the start alone, and so stays true while members come and go.
    const bool started = group.succeeded + group.failed > 0 ||
                         states_.PhaseOf(Cat(cluster::GroupKey(dialect, object.namespace_name(), object.name()),
                                             "/")) == GangPhase::kStarted;
    const bool holds = scheduled || (beta && started);
    status["conditions"].Append(Condition(beta ? "PodGroupInitiallyScheduled" : "PodGroupScheduled", holds,
                                          holds ? "Scheduled" : "Unschedulable", holds ? "" : group.message));
    return status;
  }
  int64_t pods = 0;
  int64_t running = 0;
  if (const auto* members =
          state_.cluster().FindGroup(cluster::GroupKey(dialect, object.namespace_name(), object.name()))) {
    pods = std::ssize(members->members);
    // A host need not report phases, and then a pod counts as running once it is bound.
    running = std::ranges::count_if(members->members, [](const Pod* pod) {
      return pod->bound() && !pod->terminating() &&
             (pod->phase == fb::PodPhase::Unset || pod->phase == fb::PodPhase::Running);
    });
  }
  if (dialect == fb::Dialect::Volcano) {
    status["phase"] = VolcanoPhase(group, scheduled);
    if (!group.message.empty())
      status["conditions"].Append(Condition("Unschedulable", true, "NotEnoughResources", group.message));
  } else if (dialect == fb::Dialect::Kai) {
    status["pending"] = group.members - running;
    schema::Json& conditions = status["schedulingConditions"];
    if (!group.message.empty())
      conditions.Append(Condition("UnschedulableOnNodePool", true, "Unschedulable", group.message));
  } else {
    status["phase"] = CoschedulingPhase(group, pods, running);
  }
  status["running"] = running;
  status["succeeded"] = group.succeeded;
  status["failed"] = group.failed;
  return status;
}

}  // namespace berth::controllers
