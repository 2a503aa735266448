// Rejects nodes whose kubelet has not declared a feature that the pod's spec uses.
#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

class NodeDeclaredFeatures : public framework::Plugin {
 public:
  NodeDeclaredFeatures()
      : Plugin({.name = "NodeDeclaredFeatures", .wake_on = cluster::kAnyNodeChanged, .filters = true}) {}

  Status PreFilter(Context& context) override {
    if (Each(context.spec().required_features()).size() == 0) return Status::Skip();
    rejection_ = context.Say(Status::kUnresolvable, "node(s) didn't match Pod's required features");
    return {};
  }

  Status Check(Context& context, const NodeInfo& node) override {
    const auto& declared = Each(node.spec().declared_features());
    for (const flatbuffers::String* wanted : *context.spec().required_features()) {
      if (std::none_of(declared.begin(), declared.end(), [&](const auto* own) { return View(own) == View(wanted); }))
        return rejection_;
    }
    return {};
  }

 private:
  Status rejection_;
};

}  // namespace

PluginPtr MakeNodeDeclaredFeatures() { return std::make_unique<NodeDeclaredFeatures>(); }

}  // namespace berth::plugins
