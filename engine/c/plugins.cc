// A Plugin that calls a berth_plugin.
#include "engine/c/bridge.h"
#include "engine/c/extending.h"
#include "engine/c/views.h"

namespace berth::c {
namespace {

static_assert(int{Plugin::kNodes} == BERTH_DEPENDS_ON_NODES && int{Plugin::kPods} == BERTH_DEPENDS_ON_PODS &&
              int{Plugin::kVolumes} == BERTH_DEPENDS_ON_VOLUMES);

// A callback that is not set has no objection.
template <typename Callback, typename... Arguments>
Verdict Ask(Callback callback, Arguments... arguments) {
  if (callback == nullptr) return Verdict::Ok();
  berth_reply reply;
  return reply.VerdictOf(callback(arguments..., &reply));
}

class CAttempt : public PluginAttempt {
 public:
  CAttempt(const berth_plugin& plugin, const PodView& pod, const ClusterView& cluster)
      : plugin_(plugin),
        attempt_{.context = plugin.context, .pod = ToC(pod), .cluster = ToC(cluster)},
        begun_(plugin.begin == nullptr || plugin.begin(&attempt_) != BERTH_VERDICT_SKIP) {}
  ~CAttempt() override {
    if (begun_ && plugin_.end != nullptr) plugin_.end(&attempt_);
  }

  bool begun() const { return begun_; }

  Verdict PreFilter(std::optional<std::vector<std::string>>& only_nodes) override {
    if (plugin_.pre_filter == nullptr) return plugin_.filter != nullptr ? Verdict::Ok() : Verdict::Skip();
    berth_reply reply;
    const int32_t code = plugin_.pre_filter(&attempt_, &reply);
    if (!reply.nodes.empty()) only_nodes = std::move(reply.nodes);
    return reply.VerdictOf(code);
  }

  void AddPod(const PodView& other, const NodeView& node) override { Tell(plugin_.add_pod, ToC(other), ToC(node)); }
  void RemovePod(const PodView& other, const NodeView& node) override {
    Tell(plugin_.remove_pod, ToC(other), ToC(node));
  }

  Verdict Filter(const NodeView& node) override {
    const berth_node_view view = ToC(node);
    return Ask(plugin_.filter, &attempt_, &view);
  }

  Verdict PostFilter(std::string& nominated_node) override {
    if (plugin_.post_filter == nullptr) return PluginAttempt::PostFilter(nominated_node);
    berth_reply reply;
    const int32_t code = plugin_.post_filter(&attempt_, &reply);
    if (!reply.nodes.empty()) nominated_node = reply.nodes.back();
    return reply.VerdictOf(code);
  }

  Verdict PreScore(std::span<const NodeView> feasible) override {
    if (plugin_.pre_score == nullptr) return plugin_.score != nullptr ? Verdict::Ok() : Verdict::Skip();
    const std::vector<berth_node_view> views = AllToC(feasible);
    return Ask(plugin_.pre_score, &attempt_, views.data(), views.size());
  }

  absl::StatusOr<int64_t> Score(const NodeView& node) override {
    int64_t score = 0;
    if (plugin_.score == nullptr) return score;
    const berth_node_view view = ToC(node);
    berth_reply reply;
    BERTH_RETURN_IF_ERROR(reply.StatusOf(plugin_.score(&attempt_, &view, &score, &reply)));
    return score;
  }

  Verdict NormalizeScores(std::span<int64_t> scores) override {
    return Ask(plugin_.normalize_scores, &attempt_, scores.data(), scores.size());
  }

 private:
  void Tell(decltype(berth_plugin::add_pod) callback, const berth_pod_view& other, const berth_node_view& node) {
    if (callback != nullptr) callback(&attempt_, &other, &node);
  }

  const berth_plugin& plugin_;
  berth_attempt attempt_;
  bool begun_;
};

class CPlugin : public Plugin {
 public:
  explicit CPlugin(const berth_plugin& plugin) : plugin_(plugin), name_(plugin.name) {}

  std::string name() const override { return name_; }
  uint32_t dependencies() const override {
    return plugin_.dependencies == 0 ? uint64_t{kEverything}
                                     : plugin_.dependencies & ~uint64_t{BERTH_DEPENDS_ON_NOTHING};
  }

  absl::Status Configure(std::string_view profile, std::string_view args_json) override {
    if (plugin_.configure == nullptr) return absl::OkStatus();
    berth_reply reply;
    return reply.StatusOf(
        plugin_.configure(plugin_.context, std::string(profile).c_str(), std::string(args_json).c_str(), &reply));
  }

  Verdict PreEnqueue(const PodView& pod) override {
    const berth_pod_view view = ToC(pod);
    return Ask(plugin_.pre_enqueue, plugin_.context, &view);
  }

  bool Less(const PodView& a, const PodView& b) const override {
    if (plugin_.less == nullptr) return Plugin::Less(a, b);
    const berth_pod_view first = ToC(a);
    const berth_pod_view second = ToC(b);
    return plugin_.less(plugin_.context, &first, &second) != 0;
  }

  std::unique_ptr<PluginAttempt> Begin(const PodView& pod, const ClusterView& cluster) override {
    const bool takes_part = plugin_.pre_filter != nullptr || plugin_.filter != nullptr ||
                            plugin_.post_filter != nullptr || plugin_.pre_score != nullptr || plugin_.score != nullptr;
    if (!takes_part) return nullptr;
    auto attempt = std::make_unique<CAttempt>(plugin_, pod, cluster);
    return attempt->begun() ? std::move(attempt) : nullptr;
  }

  Verdict Reserve(const PodView& pod, std::string_view node) override { return AskAbout(plugin_.reserve, pod, node); }
  void Unreserve(const PodView& pod, std::string_view node) override { Tell(plugin_.unreserve, pod, node); }
  Verdict Permit(const PodView& pod, std::string_view node) override { return AskAbout(plugin_.permit, pod, node); }
  Verdict PreBind(const PodView& pod, std::string_view node) override { return AskAbout(plugin_.pre_bind, pod, node); }
  void PostBind(const PodView& pod, std::string_view node) override { Tell(plugin_.post_bind, pod, node); }

 private:
  Verdict AskAbout(decltype(berth_plugin::reserve) callback, const PodView& pod, std::string_view node) const {
    const berth_pod_view view = ToC(pod);
    return Ask(callback, plugin_.context, &view, std::string(node).c_str());
  }

  void Tell(decltype(berth_plugin::unreserve) callback, const PodView& pod, std::string_view node) const {
    const berth_pod_view view = ToC(pod);
    if (callback != nullptr) callback(plugin_.context, &view, std::string(node).c_str());
  }

  // Its `name` points into the caller's memory, and is not read again.
  berth_plugin plugin_;
  std::string name_;
};

}  // namespace

absl::StatusOr<std::shared_ptr<Plugin>> PluginOf(const berth_plugin* callers) {
  BERTH_RETURN_IF_ERROR(CheckPresent({{"plugin", callers}}));
  constexpr size_t kFirstSize = offsetof(berth_plugin, post_bind) + sizeof(void*);
  BERTH_ASSIGN_OR_RETURN(const berth_plugin given, CopyIn(callers, kFirstSize, "berth_plugin"));
  BERTH_RETURN_IF_ERROR(CheckPresent({{"plugin.name", given.name}}));
  BERTH_RETURN_IF_ERROR(CheckFlags(given.dependencies, BERTH_DEPENDS_ON_NODES | BERTH_DEPENDS_ON_PODS |
                                                           BERTH_DEPENDS_ON_VOLUMES | BERTH_DEPENDS_ON_NOTHING));
  return std::make_shared<CPlugin>(given);
}

}  // namespace berth::c
