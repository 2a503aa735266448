// How queues stand, and why their pods wait.
#include "engine/controllers/queues/queue_controller.h"
#include "schema/base/scalars.h"

namespace berth::queues {
namespace {

using schema::Json;
using Resource = QueueStatus::Resource;

void AddTally(const shares::Tree& tree, const shares::Accounts& accounts, QueueId queue, QueueStatus& status,
              std::vector<Resource>& resources) {
  const shares::Tally& tally = accounts.tally(queue);
  status.running_pods += tally.pods.placed;
  status.waiting_pods += tally.pods.waiting;
  for (const auto& [key, pods] : tally.workloads)
    ++(pods.placed > 0 ? status.running_workloads : status.waiting_workloads);
  for (size_t r = 0; r < resources.size(); ++r) {
    resources[r].used = cluster::Saturate(resources[r].used + tally.used[r]);
    resources[r].backlog = cluster::Saturate(resources[r].backlog + tally.backlog[r]);
  }
  for (const QueueId child : tree[queue].children) AddTally(tree, accounts, child, status, resources);
}

// A ResourceList. The resources that the queue has nothing to do with are taken out of an earlier status.
template <typename AmountOf>
Json ListOf(const shares::Tree& tree, const QueueStatus& status, AmountOf amount_of) {
  Json list = Json::Object();
  for (const std::string& name : tree.resources()) {
    const auto found = status.resources.find(name);
    list[name] = found == status.resources.end() ? Json() : Json(schema::FormatAmount(name, amount_of(found->second)));
  }
  return list;
}

// Kueue's usage by flavor. Each resource is under the first flavor that has it.
Json FlavorsOf(const fb::Queue& cluster_queue, const QueueStatus& status, bool with_borrowed) {
  Json flavors = Json::Array();
  for (const fb::QueueQuota* quota : Each(cluster_queue.quotas())) {
    const std::string name(View(quota->resource()));
    const auto found = status.resources.find(name);
    const Resource resource = found != status.resources.end() ? found->second : Resource();
    Json entry = Json::Object({{"name", name}, {"total", schema::FormatAmount(name, resource.used)}});
    if (with_borrowed)
      entry["borrowed"] =
          schema::FormatAmount(name, std::max<int64_t>(resource.used - quota->nominal().value_or(0), 0));
    const auto is_it = [&](const Json& flavor) { return flavor.At("name").text() == View(quota->flavor()); };
    if (std::ranges::none_of(flavors.items(), is_it)) flavors.Append(Json::Object({{"name", View(quota->flavor())}}));
    (*std::ranges::find_if(flavors.items(), is_it))["resources"].Append(std::move(entry));
  }
  return flavors;
}

}  // namespace

std::string QueueController::Describe(const Applicant& applicant, const shares::Shortage& shortage) const {
  const shares::Tree& tree = applicant.site.tree();
  const std::string& resource = tree.resources()[shortage.resource];
  const std::string start = Cat("waiting for quota in ", tree[applicant.queue].Title(), ": short of ",
                                schema::FormatAmount(resource, shortage.excess), " ", resource);
  if (shortage.queue == shares::kSite) return start + ", of what other queues neither use nor reserve";
  const std::string limit = schema::FormatAmount(resource, shortage.limit);
  if (shortage.queue != applicant.queue)
    return Cat(start, ", under the limit of ", limit, " of ", tree[shortage.queue].Title());
  return applicant.fixed_shortage
             ? Cat(start, ", under its quota of ", limit, ", since a non-preemptible pod cannot borrow")
             : Cat(start, ", under its limit of ", limit);
}

std::string QueueController::MessageOf(const Pod& pod, absl::FunctionRef<std::string()> usual) const {
  const bool parked = pod.queue == fb::QueueName::Unschedulable;
  if (!parked || pod.entry->share_wait == fb::ShareWait::None) return usual();
  const bool holds =
      pod.nomination_cause == fb::NominationCause::Reclaim || pod.nomination_cause == fb::NominationCause::Overtaken;
  if (pod.nominated != nullptr && holds) return pod.entry->message;
  const Applicant applicant = ApplicantOf(pod);
  if (!applicant.obstacle.empty()) return applicant.obstacle;
  if (applicant.IsNominated(fb::NominationCause::Reclaim) || applicant.IsNominated(fb::NominationCause::Overtaken))
    return pod.entry->message;
  if (const std::optional<shares::Shortage> shortage = applicant.Shortage()) return Describe(applicant, *shortage);
  // Its quota has come, and it is about to be tried.
  if (pod.entry->share_wait == fb::ShareWait::Quota) return {};

  const shares::Tree& tree = applicant.site.tree();
  const shares::Accounts& accounts = applicant.site.accounts();
  std::string message = usual();
  for (size_t r = 0; r < applicant.need.size() && !message.empty(); ++r) {
    const int64_t share = accounts.shares().Of(applicant.queue, r);
    const cluster::Wide excess =
        accounts.lasting().used(applicant.queue, r) - applicant.promised[r] + applicant.need[r] - share;
    if (applicant.need[r] == 0 || excess <= 0) continue;
    const std::string& resource = tree.resources()[r];
    return Cat(message, " It would take ", tree[applicant.queue].Title(), " ",
               schema::FormatAmount(resource, cluster::Saturate(excess)), " ", resource, " over its share of ",
               schema::FormatAmount(resource, share), ".");
  }
  return message;
}

QueueStatus QueueController::StatusOfQueue(QueueId id) const {
  const shares::Tree& tree = state_.shares()->tree();
  const shares::Accounts& accounts = state_.shares()->accounts();
  const auto ref_of = [&](QueueId each) {
    const shares::Queue& queue = tree[each];
    if (!queue.key.empty()) return RefOfManifestKey(queue.key);
    return queue.name.empty() ? ObjectRef() : ObjectRef{"Cohort.kueue.x-k8s.io", "", queue.name};
  };
  const shares::Queue& queue = tree[id];
  const bool local = queue.kind == fb::QueueKind::LocalQueue;
  QueueStatus status{.queue = ref_of(id), .parent = ref_of(queue.parent)};
  status.message = local && queue.fault.empty() ? tree[queue.parent].fault : queue.fault;
  std::vector<Resource> resources(tree.resources().size());
  AddTally(tree, accounts, id, status, resources);
  for (size_t r = 0; r < resources.size(); ++r) {
    Resource& resource = resources[r];
    if (!local) {
      resource.reserved = queue.reserved[r];
      if (queue.nominal[r] != shares::kUnlimited) resource.nominal = queue.nominal[r];
      if (queue.limit[r] != shares::kUnlimited) resource.limit = queue.limit[r];
      resource.weight = static_cast<double>(queue.weights[r]) / 1000;
      resource.share = accounts.shares().Of(id, r);
    }
    if (resource.used > 0 || resource.backlog > 0 || resource.nominal > 0 || resource.limit)
      status.resources.emplace(tree.resources()[r], resource);
  }
  return status;
}

std::vector<QueueStatus> QueueController::StatusOfQueues() const {
  std::vector<QueueStatus> statuses;
  if (state_.shares() == nullptr) return statuses;
  const shares::Tree& tree = state_.shares()->tree();
  for (std::vector<QueueId> unvisited = {shares::kSite}; !unvisited.empty();) {
    const QueueId queue = unvisited.back();
    unvisited.pop_back();
    unvisited.insert(unvisited.end(), tree[queue].children.rbegin(), tree[queue].children.rend());
    if (!tree[queue].name.empty()) statuses.push_back(StatusOfQueue(queue));
  }
  for (QueueId queue = shares::kSite; queue < tree.size(); ++queue) {
    if (tree[queue].kind == fb::QueueKind::LocalQueue) statuses.push_back(StatusOfQueue(queue));
  }
  return statuses;
}

schema::Json QueueController::StatusOf(const StoredObject& object) const {
  if (object->body_type() != fb::Body::Queue || state_.shares() == nullptr) return {};
  const shares::Tree& tree = state_.shares()->tree();
  const std::optional<QueueId> id = tree.Find(ManifestKeyOf(object));
  if (!id) return {};
  const QueueStatus status = StatusOfQueue(*id);
  const fb::Queue& spec = object.body<fb::Queue>();
  const Json used = ListOf(tree, status, [](const Resource& resource) { return resource.used; });
  switch (tree[*id].kind) {
    case fb::QueueKind::ElasticQuota:
      return Json::Object({{"used", used}});
    case fb::QueueKind::Volcano:
      return Json::Object({{"state", !spec.closed()            ? "Open"
                                     : status.running_pods > 0 ? "Closing"
                                                               : "Closed"},
                           {"allocated", used},
                           {"pending", status.waiting_workloads},
                           {"running", status.running_workloads}});
    case fb::QueueKind::Kai: {
      const auto wanted = [](const Resource& r) { return cluster::Saturate(cluster::Wide{r.used} + r.backlog); };
      Json json =
          Json::Object({{"allocated", used}, {"requested", ListOf(tree, status, wanted)}, {"childQueues", Json()}});
      for (const QueueId child : tree[*id].children) json["childQueues"].Append(tree[child].name);
      return json;
    }
    case fb::QueueKind::Cohort:
      return {};
    case fb::QueueKind::ClusterQueue:
    case fb::QueueKind::LocalQueue:
      break;
  }
  const bool local = spec.kind() == fb::QueueKind::LocalQueue;
  const StoredObject* cluster_queue = local ? state_.catalog().Find(tree[tree[*id].parent].key) : &object;
  const Json flavors = cluster_queue != nullptr ? FlavorsOf(cluster_queue->body<fb::Queue>(), status, !local) : Json();
  Json json = Json::Object({{"pendingWorkloads", status.waiting_workloads},
                            {"reservingWorkloads", status.running_workloads},
                            {"admittedWorkloads", status.running_workloads},
                            {"flavorsReservation", flavors},
                            {"flavorsUsage", flavors}});
  const bool active = status.message.empty();
  json["conditions"].Append(controllers::Condition("Active", active,
                                                   active          ? "Ready"
                                                   : spec.closed() ? "Stopped"
                                                                   : "Unknown",
                                                   active ? "Can admit new workloads" : status.message));
  return json;
}

}  // namespace berth::queues
