#include "tests/framework/fake_plugin.h"

namespace berth::test {
namespace {

template <typename Hook, typename... Arguments>
Verdict Ask(const Hook& hook, Arguments&&... arguments) {
  return hook ? hook(std::forward<Arguments>(arguments)...) : Verdict::Ok();
}

class FakeAttempt : public PluginAttempt {
 public:
  FakeAttempt(const Hooks& hooks, const PodView& pod) : hooks_(hooks), pod_(pod) {}

  Verdict PreFilter(std::optional<std::vector<std::string>>& nodes) override {
    return Ask(hooks_.pre_filter, pod_, nodes);
  }
  void AddPod(const PodView& other, const NodeView& /*node*/) override {
    if (hooks_.moved) hooks_.moved(other, true);
  }
  void RemovePod(const PodView& other, const NodeView& /*node*/) override {
    if (hooks_.moved) hooks_.moved(other, false);
  }
  Verdict Filter(const NodeView& node) override { return Ask(hooks_.filter, pod_, node); }
  Verdict PostFilter(std::string& node) override {
    return hooks_.post_filter ? hooks_.post_filter(pod_, node) : PluginAttempt::PostFilter(node);
  }
  Verdict PreScore(std::span<const NodeView> nodes) override { return Ask(hooks_.pre_score, pod_, nodes); }
  absl::StatusOr<int64_t> Score(const NodeView& node) override { return hooks_.score ? hooks_.score(pod_, node) : 0; }
  Verdict NormalizeScores(std::span<int64_t> scores) override { return Ask(hooks_.normalize, pod_, scores); }

 private:
  const Hooks& hooks_;
  const PodView& pod_;
};

class FakePlugin : public Plugin {
 public:
  explicit FakePlugin(Hooks hooks) : hooks_(std::move(hooks)) {}

  std::string name() const override { return hooks_.name; }
  uint32_t dependencies() const override { return hooks_.dependencies; }
  absl::Status Configure(std::string_view profile, std::string_view args) override {
    return hooks_.configure(profile, args);
  }
  Verdict PreEnqueue(const PodView& pod) override { return Ask(hooks_.pre_enqueue, pod); }
  bool Less(const PodView& a, const PodView& b) const override { return hooks_.less(a, b); }
  std::unique_ptr<PluginAttempt> Begin(const PodView& pod, const ClusterView& cluster) override {
    if (hooks_.begin) hooks_.begin(pod, cluster);
    return std::make_unique<FakeAttempt>(hooks_, pod);
  }
  Verdict Reserve(const PodView& pod, std::string_view node) override { return Ask(hooks_.reserve, pod, node); }
  void Unreserve(const PodView& pod, std::string_view node) override { Ask(hooks_.unreserve, pod, node); }
  Verdict Permit(const PodView& pod, std::string_view node) override { return Ask(hooks_.permit, pod, node); }
  Verdict PreBind(const PodView& pod, std::string_view node) override { return Ask(hooks_.pre_bind, pod, node); }
  void PostBind(const PodView& pod, std::string_view node) override { Ask(hooks_.post_bind, pod, node); }

 private:
  Hooks hooks_;
};

}  // namespace

Options With(const std::vector<Hooks>& plugins) {
  Options options;
  for (const Hooks& hooks : plugins) options.plugins.push_back(std::make_shared<FakePlugin>(hooks));
  return options;
}

}  // namespace berth::test
