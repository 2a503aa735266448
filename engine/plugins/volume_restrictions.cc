// Keeps a ReadWriteOncePod claim to one pod, and an inline disk to one writer on a node.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class VolumeRestrictions : public framework::Plugin {
 public:
  VolumeRestrictions()
      : Plugin({"VolumeRestrictions", cluster::kAnyPodRemoved | cluster::kVolumesChanged, false, true, false}) {}

  Status PreFilter(Context& context) override {
    disks_.clear();
    rivals_.clear();
    for (const fb::Volume* volume : Each(context.spec().volumes())) {
      if (volume->disk() != nullptr) disks_.push_back(volume->disk());
      const std::string_view name = View(volume->claim_name());
      if (name.empty()) continue;
      const volumes::Claim* claim = context.volumes.FindClaim(Cat(context.pod.namespace_name(), "/", name));
      if (claim == nullptr)
        return context.Say(Status::kUnresolvable, Cat("persistentvolumeclaim \"", name, "\" not found"));
      for (const auto mode : Each(claim->spec().access_modes())) {
        if (static_cast<fb::AccessMode>(mode) != fb::AccessMode::ReadWriteOncePod) continue;
        const auto& users = context.cluster.PodsMounting(claim->key);
        std::ranges::copy_if(users, std::back_inserter(rivals_), [&](const auto* pod) { return pod != &context.pod; });
      }
    }
    return disks_.empty() && rivals_.empty() ? Status::Skip() : Status();
  }

  Status Check(Context& /*context*/, const NodeInfo& node) override {
    if (!disks_.empty() && std::ranges::any_of(node.pods, [&](const cluster::Pod* pod) { return Conflicts(*pod); })) {
      return Status::Unschedulable(Reason::kDiskConflict);
    }
    const bool in_use = std::ranges::any_of(rivals_, [](const cluster::Pod* pod) { return pod->node != nullptr; });
    return in_use ? Status::Unschedulable(Reason::kReadWriteOncePod) : Status();
  }

 private:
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

  std::vector<const fb::InlineDisk*> disks_;
  // The other pods that mount one of its ReadWriteOncePod claims.
  std::vector<const cluster::Pod*> rivals_;
};

}  // namespace

PluginPtr MakeVolumeRestrictions() { return std::make_unique<VolumeRestrictions>(); }

}  // namespace berth::plugins
