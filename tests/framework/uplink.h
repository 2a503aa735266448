// The example in docs/plugins.md.
#pragma once

// [excerpt begin]
#include <berth/plugin.h>

#include <charconv>

// Shares out each node's uplink. Nodes and pods give theirs in the annotation `uplink-mbps`.
class Uplink : public berth::Plugin {
 public:
  std::string name() const override { return "Uplink"; }
  uint32_t dependencies() const override { return kNodes | kPods; }

  std::unique_ptr<berth::PluginAttempt> Begin(const berth::PodView& pod, const berth::ClusterView&) override {
    return Mbps(pod) > 0 ? std::make_unique<Attempt>(Mbps(pod)) : nullptr;
  }

 private:
  template <typename View>
  static int64_t Mbps(const View& view) {
    const std::string_view text = view.annotation("uplink-mbps").value_or("0");
    uint32_t mbps = 0;
    std::from_chars(text.data(), text.data() + text.size(), mbps);
    return mbps;
  }

  class Attempt : public berth::PluginAttempt {
   public:
    explicit Attempt(int64_t wanted) : wanted_(wanted) {}

    berth::Verdict Filter(const berth::NodeView& node) override {
      return Left(node) >= 0 ? berth::Verdict::Ok() : berth::Verdict::Unschedulable("node(s) had too little uplink");
    }
    absl::StatusOr<int64_t> Score(const berth::NodeView& node) override { return 100 * Left(node) / Mbps(node); }

   private:
    // pods() follows trials, so preemption and gangs need no more code.
    int64_t Left(const berth::NodeView& node) const {
      int64_t left = Mbps(node) - wanted_;
      for (const berth::PodView& pod : node.pods()) left -= Mbps(pod);
      return left;
    }

    int64_t wanted_;
  };
};
// [excerpt end]
