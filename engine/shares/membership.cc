// How each dialect's pods name their queue.
#include "engine/shares/tree.h"
#include "schema/labels.h"

namespace berth::shares {
namespace {

constexpr std::string_view kVolcanoQueue = "Queue.scheduling.volcano.sh";
constexpr std::string_view kKaiQueue = "Queue.scheduling.run.ai";

// Empty where there is none.
struct QueueNames {
  bool operator==(const QueueNames&) const = default;

  std::string_view volcano;
  std::string_view kai;
  std::string_view kueue;
};

QueueNames NamesIn(const FlatLabels* labels, const FlatLabels* annotations) {
  return {FindLabel(annotations, "scheduling.volcano.sh/queue-name").value_or(""),
          FindLabel(labels, "kai.scheduler/queue").value_or(""),
          FindLabel(labels, "kueue.x-k8s.io/queue-name").value_or("")};
}

QueueNames NamesOf(const StoredObject* workload) {
  if (workload == nullptr || (*workload)->body_type() != fb::Body::Workload) return {};
  return NamesIn(workload->metadata().labels(), workload->metadata().annotations());
}

// A PodGroup's word goes before the pod's own, and that before its workload's.
QueueNames NamesOf(const cluster::Catalog& catalog, const Pod& pod) {
  if (pod.group != nullptr) {
    const StoredObject* object = FindPodGroup(catalog, *pod.group);
    const fb::PodGroup& group =
        object != nullptr ? object->body<fb::PodGroup>() : OrEmpty(pod.shape->spec().group()->implied());
    if (const std::string_view name = View(group.queue()); !name.empty())
      return pod.group->dialect == fb::Dialect::Kai ? QueueNames{.kai = name} : QueueNames{.volcano = name};
  }
  const fb::PodShape& shape = pod.shape->record();
  const QueueNames own = NamesIn(shape.labels(), shape.annotations());
  if (own != QueueNames() || shape.owner() == nullptr) return own;
  const StoredObject* owner =
      catalog.Find(View(shape.owner()->kind()), pod.namespace_name(), View(shape.owner()->name()));
  return owner != nullptr && owner->uid() == View(shape.owner()->uid()) ? NamesOf(owner) : own;
}

// Its namespace has the name label even without an object.
bool Selects(const cluster::Cluster& cluster, const fb::LabelSelector& selector, std::string_view namespace_name) {
  const std::unique_ptr<fb::LabelSelectorT> native(selector.UnPack());
  if (const StoredObject* object = cluster.catalog().Find("Namespace", "", namespace_name))
    return schema::Selects(*native, object->metadata().labels());
  flatbuffers::FlatBufferBuilder builder;
  const auto key = PutText(builder, "kubernetes.io/metadata.name");
  const auto label = fb::CreateLabel(builder, key, PutText(builder, namespace_name));
  const auto labels = builder.CreateVector(&label, 1);
  return schema::Selects(*native, flatbuffers::GetTemporaryPointer(builder, labels));
}

}  // namespace

bool Tree::NameSameQueues(const StoredObject* workload, const StoredObject* other) {
  return NamesOf(workload) == NamesOf(other);
}

Membership Tree::InQueue(std::string_view kind, std::string_view name) const {
  const std::optional<QueueId> id = Find(Cat(kind, "//", name));
  if (!id) return {.obstacle = Cat("queue \"", name, "\" not found")};
  const Queue& queue = queues_[*id];
  if (!queue.fault.empty() || queue.children.empty()) return {.queue = *id, .obstacle = queue.fault};
  return {.queue = *id, .obstacle = queue.Title() + " has queues below it, and a pod must name one that has none"};
}

Membership Tree::InLocalQueue(const Pod& pod, std::string_view name) const {
  const std::optional<QueueId> id = Find(Cat("LocalQueue.kueue.x-k8s.io/", pod.namespace_name(), "/", name));
  if (!id) return {.obstacle = Cat("LocalQueue \"", pod.namespace_name(), "/", name, "\" not found")};
  const Queue& local = queues_[*id];
  const Queue& queue = queues_[local.parent];
  Membership membership{local.parent, *id, local.fault.empty() ? queue.fault : local.fault};
  const StoredObject* object = selects_namespaces_ ? cluster_.catalog().Find(queue.key) : nullptr;
  const fb::LabelSelector* selector = object != nullptr ? object->body<fb::Queue>().namespace_selector() : nullptr;
  if (selector != nullptr && !Selects(cluster_, *selector, pod.namespace_name()))
    membership.obstacle = Cat("the namespaceSelector of ", queue.Title(), " does not match ", pod.namespace_name());
  return membership;
}

Membership Tree::MembershipOf(const Pod& pod) const {
  const QueueNames names = NamesOf(cluster_.catalog(), pod);
  if (!names.kai.empty()) return InQueue(kKaiQueue, names.kai);
  if (!names.kueue.empty()) return InLocalQueue(pod, names.kueue);
  if (!names.volcano.empty() && names.volcano != "default") return InQueue(kVolcanoQueue, names.volcano);

  // Volcano and Kueue each have a queue for the pods that name none. Volcano makes its own, so it need not be there.
  const bool is_volcanos = !names.volcano.empty() || View(pod.shape->spec().scheduler_name()) == "volcano" ||
                           (pod.group != nullptr && pod.group->dialect == fb::Dialect::Volcano);
  if (is_volcanos && Find(Cat(kVolcanoQueue, "//default"))) return InQueue(kVolcanoQueue, "default");
  if (const auto quota = elastic_quotas_.find(pod.namespace_name()); quota != elastic_quotas_.end())
    return {.queue = quota->second};
  if (!pod.shape->IsOwnedBy("DaemonSet") && Find(Cat("LocalQueue.kueue.x-k8s.io/", pod.namespace_name(), "/default")))
    return InLocalQueue(pod, "default");
  return {};
}

}  // namespace berth::shares
