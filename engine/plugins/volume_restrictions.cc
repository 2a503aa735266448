// Keeps a ReadWriteOncePod claim to one pod, and an inline disk to one writer on a node.
//
// In a cluster, the attach/detach controller keeps a ReadWriteOnce volume to one node, and a pod that is bound to
// another does not start. A host has no such controller. So where berth runs the workloads, this also keeps their pods,
// and any pod whose volume is on a node that is down, to the node that has the volume.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class VolumeRestrictions : public framework::Plugin {
 public:
  explicit VolumeRestrictions(bool guards_attachments)
      : Plugin({"VolumeRestrictions", cluster::kAnyPodRemoved | cluster::kVolumesChanged | cluster::kLayoutChanged,
                false, true, false}),
        guards_attachments_(guards_attachments) {}

  Status PreFilter(Context& context) override {
    disks_.clear();
    rivals_.clear();
    sharers_.clear();
    for (const fb::Volume* volume : Each(context.spec().volumes())) {
      if (volume->disk() != nullptr) disks_.push_back(volume->disk());
      const std::string_view name = View(volume->claim_name());
      if (name.empty()) continue;
      const volumes::Claim* claim = context.volumes.FindClaim(Cat(context.pod.namespace_name(), "/", name));
      if (claim == nullptr)
        return context.Say(Status::kUnresolvable, Cat("persistentvolumeclaim \"", name, "\" not found"));
      if (guards_attachments_ && IsForOneNode(claim->spec())) AddSharers(context, *claim);
      for (const auto mode : Each(claim->spec().access_modes())) {
        if (static_cast<fb::AccessMode>(mode) != fb::AccessMode::ReadWriteOncePod) continue;
        const auto& users = context.cluster.PodsMounting(claim->key);
        std::ranges::copy_if(users, std::back_inserter(rivals_), [&](const auto* pod) { return pod != &context.pod; });
      }
    }
    return disks_.empty() && rivals_.empty() && sharers_.empty() ? Status::Skip() : Status();
  }

  Status Check(Context& /*context*/, const NodeInfo& node) override {
    if (!disks_.empty() && std::ranges::any_of(node.pods, [&](const cluster::Pod* pod) { return Conflicts(*pod); })) {
      return Status::Unschedulable(Reason::kDiskConflict);
    }
    const bool elsewhere = std::ranges::any_of(
        sharers_, [&](const cluster::Pod* pod) { return pod->node != nullptr && pod->node != &node; });
    if (elsewhere) return Status::Unresolvable(Reason::kAttachedElsewhere);
    const bool in_use = std::ranges::any_of(rivals_, [](const cluster::Pod* pod) { return pod->node != nullptr; });
    return in_use ? Status::Unschedulable(Reason::kReadWriteOncePod) : Status();
  }

 private:
  static bool IsForOneNode(const fb::ClaimSpec& claim) {
    const auto& modes = Each(claim.access_modes());
    const auto has = [&](fb::AccessMode mode) {
      return std::any_of(modes.begin(), modes.end(),
                         [&](auto own) { return static_cast<fb::AccessMode>(own) == mode; });
    };
    return has(fb::AccessMode::ReadWriteOnce) && !has(fb::AccessMode::ReadWriteMany);
  }

  static bool OnlyReads(const cluster::Pod& pod, const volumes::Claim& claim) {
    const auto& volumes = Each(pod.shape->spec().volumes());
    return std::any_of(volumes.begin(), volumes.end(), [&](const fb::Volume* volume) {
      return volume->claim_read_only() && View(volume->claim_name()) == claim.object.name();
    });
  }

  void AddSharers(const Context& context, const volumes::Claim& claim) {
    // Besides ReadWriteOnce, it can only have ReadOnlyMany.
    if (Each(claim.spec().access_modes()).size() > 1 && OnlyReads(context.pod, claim)) return;
    const auto has_workload = [&](const cluster::Pod& pod) {
      const fb::OwnerReference* owner = pod.shape->record().owner();
      return owner != nullptr &&
             context.cluster.catalog().Find(View(owner->kind()), pod.namespace_name(), View(owner->name())) != nullptr;
    };
    const bool guarded = has_workload(context.pod);
    for (const cluster::Pod* other : context.cluster.PodsMounting(claim.key)) {
      const bool stuck = cluster::IsCutOff(*other);
      if (other != &context.pod && (guarded || stuck || has_workload(*other))) sharers_.push_back(other);
    }
  }

  bool Conflicts(const cluster::Pod& other) const {
    for (const fb::Volume* volume : Each(other.shape->spec().volumes())) {
      const fb::InlineDisk* theirs = volume->disk();
      for (const fb::InlineDisk* ours : disks_) {
        if (theirs != nullptr && View(theirs->id()) == View(ours->id()) &&
            !(theirs->read_only() && ours->read_only())) {
          return true;
        }
      }
    }
    return false;
  }

  const bool guards_attachments_;
  std::vector<const fb::InlineDisk*> disks_;
  // The other pods that mount one of its ReadWriteOncePod claims.
  std::vector<const cluster::Pod*> rivals_;
  // Those with which it must share a node, for a ReadWriteOnce claim.
  std::vector<const cluster::Pod*> sharers_;
};

}  // namespace

PluginPtr MakeVolumeRestrictions(bool guards_attachments) {
  return std::make_unique<VolumeRestrictions>(guards_attachments);
}

}  // namespace berth::plugins
