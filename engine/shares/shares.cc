#include "engine/shares/shares.h"

#include "engine/devices/device_cache.h"

namespace berth::shares {

Shares::Shares(const cluster::Cluster& cluster)
    : tree_(cluster), accounts_(cluster, tree_), backlog_(tree_, accounts_), devices_(tree_.resources().size()) {
  for (const cluster::Slot slot : cluster.nodes().all()) CountNode(cluster.nodes().at(slot), 1);
  CountDevices(cluster);
}

void Shares::CountDevices(const cluster::Cluster& cluster) {
  const devices::DeviceCache& cache = devices::CacheOf(cluster);
  Amounts counts(devices_.size());
  cluster.catalog().ForEach("DeviceClass/", [&](const StoredObject& object) {
    const int64_t count = cache.CountOfClass(object.name());
    const std::optional<size_t> by_class = tree_.IndexOf(Cat(object.name(), kDevicesSuffix));
    for (size_t r = 0; r < counts.size(); ++r) {
      const devices::DeviceClass* serving = cache.ClassServing(tree_.resources()[r]);
      if (r == by_class || (serving != nullptr && serving->object == &object)) counts[r] += count;
    }
  });
  for (size_t r = 0; r < counts.size(); ++r)
    accounts_.AddCapacity(r, counts[r] - std::exchange(devices_[r], counts[r]));
  backlog_.NoteCapacity();
}

void Shares::CountNode(const cluster::NodeInfo& node, int sign) {
  // Room that no pod can be given would make shares that nobody can reach.
  if (node.down || node.spec().unschedulable().value_or(false)) return;
  for (const cluster::NodeInfo::Resource& resource : node.resources) {
    if (const std::optional<size_t> r = tree_.IndexOf(resource.name.text()))
      accounts_.AddCapacity(*r, Wide{resource.allocatable} * sign);
  }
  backlog_.NoteCapacity();
}

QueueId Shares::Count(const Pod& pod, bool waits) {
  const Charge charge = accounts_.Assess(pod, waits);
  Book(pod, charge);
  return waits && charge.barred ? kStrays : charge.queue;
}

void Shares::Book(const Pod& pod, const Charge& charge) {
  const Charge old = accounts_.Replace(pod, charge);
  const bool same = old.queue == charge.queue && old.local_queue == charge.local_queue && old.amounts == charge.amounts;
  if (same && old.standing == charge.standing) return;
  const bool less = (old.holds_room() && !(same && charge.holds_room())) || (old.lasts() && !(same && charge.lasts()));
  for (const Charge* side : {&old, &charge}) {
    if (side->standing == Charge::kNothing || (side == &charge && same && old.standing != Charge::kNothing)) continue;
    backlog_.NoteUse(side->queue, less && side == &old);
    if (side->local_queue != kSite) changed_.insert(side->local_queue);
    for (QueueId at = side->queue; at != kSite; at = tree_[at].parent) changed_.insert(at);
  }
}

}  // namespace berth::shares
