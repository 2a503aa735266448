// Runs a host's plugin among the engine's own.
#pragma once

#include <memory>

#include "engine/cluster/views.h"
#include "engine/framework/plugin.h"
#include "schema/base/guard.h"

namespace berth::framework {

template <typename Call>
Verdict GuardVerdict(Call call) {
  return Guard(call, Verdict::Error);
}

// "running Filter plugin "Name": cause".
std::string PluginError(std::string_view point, std::string_view plugin, std::string_view cause);

class HostPlugin : public Plugin {
 public:
  // `index` is its place among the host's plugins.
  HostPlugin(std::shared_ptr<berth::Plugin> plugin, uint32_t index);
  berth::Plugin& host() const { return *plugin_; }

  Status PreFilter(Context& context) override;
  Status Check(Context& context, const NodeInfo& node) override;
  void PodMoved(Context& context, const cluster::Pod& pod, const NodeInfo& node, bool added) override;
  Status PostFilter(Context& context, std::string& nominated_node) override;
  Status Score(Context& context, const NodeSet& feasible, Scores& scores) override;
  void EndAttempt() override;

 private:
  template <typename Call>
  Status Run(Context& context, std::string_view point, Call call);

  std::shared_ptr<berth::Plugin> plugin_;
  // The host's attempt may keep references to these.
  std::optional<std::pair<PodView, ClusterView>> views_;
  std::unique_ptr<PluginAttempt> attempt_;
  // From AddPod or RemovePod, which cannot return it.
  std::string thrown_;
};

}  // namespace berth::framework
