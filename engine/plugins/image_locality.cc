// Prefers nodes that have the pod's images, the more so the larger and the more widespread those are.
#include <cmath>

#include "engine/plugins/plugins.h"

namespace berth::plugins {
namespace {

constexpr double kSmallImageBytes = 23 << 20;
constexpr double kLargeImageBytes = 1000 << 20;

class ImageLocality : public framework::Plugin {
 public:
  ImageLocality() : Plugin({.name = "ImageLocality", .scores = true}) {}

  Status Score(Context& context, const NodeSet& /*feasible*/, Scores& scores) override {
    const auto& images = context.nodes().images();
    if (images.empty()) return {};
    std::span<double> bytes;
    int containers = 0;
    for (const auto* list : {context.spec().init_containers(), context.spec().containers()}) {
      for (const fb::Container* container : Each(list)) {
        ++containers;
        const auto holders = images.find(WithTag(View(container->image())));
        if (holders == images.end()) continue;
        if (bytes.empty()) bytes = scores.StartRaw();
        // Scaled by how widespread it is, so that pods do not all crowd onto the first node to pull it.
        const double spread = static_cast<double>(holders->second.size()) / static_cast<double>(context.nodes().size());
        for (const auto& [slot, size] : holders->second) bytes[slot] += std::trunc(static_cast<double>(size) * spread);
      }
    }
    if (!bytes.empty()) {
      scores.AddRaw({100, -100 * kSmallImageBytes, kLargeImageBytes * containers - kSmallImageBytes, 1});
    }
    return {};
  }

 private:
  static std::string WithTag(std::string_view image) {
    const std::string_view last_part = image.substr(image.rfind('/') + 1);
    return Cat(image, last_part.find(':') == std::string_view::npos ? ":latest" : "");
  }
};

}  // namespace

PluginPtr MakeImageLocality() { return std::make_unique<ImageLocality>(); }

}  // namespace berth::plugins
