#include "tools/report/timeline.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <map>

#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::cli {
namespace {

// These keep the page small on a large site. What went wrong is shown first, and then what is latest.
constexpr size_t kMaxWorkloadsShown = 40;
constexpr size_t kMaxPodLanes = 12;
constexpr size_t kMaxNodeLanes = 100;
constexpr size_t kMaxEntriesInLane = 100;
constexpr size_t kMaxTroublesListed = 3;

using Entries = std::vector<const HistoryEntry*>;

bool IsTrouble(const HistoryEntry* entry) {
  return schema::IsOneOf(entry->event, "failed restarted exited error down fenced");
}

// Follows one pod or node through its entries, and gives the class of its bar: empty while it has none.
class Tone {
 public:
  // History may no longer have the start of a lane, so how it stood then is told from what came next.
  explicit Tone(const HistoryEntry& first)
      : of_node_(first.pod.kind == "Node"),
        down_(first.event == "up"),
        fenced_(first.event == "unfenced"),
        cordoned_(first.event == "uncordoned"),
        of_pod_(schema::IsOneOf(first.event, "evicting failed succeeded restarted exited unready") ? "up" : "") {}

  std::string_view name() const {
    return !of_node_ ? of_pod_ : down_ || fenced_ ? "down" : cordoned_ ? "between" : "up";
  }

  void Follow(std::string_view event) {
    if (event == "down" || event == "up") down_ = event == "down";
    if (event.ends_with("fenced")) fenced_ = event == "fenced";
    if (event.ends_with("cordoned")) cordoned_ = event == "cordoned";
    if (event == "bound" || event == "eviction refused") of_pod_ = "up";
    if (schema::IsOneOf(event, "assumed evicting")) of_pod_ = "between";
    if (schema::IsOneOf(event, "unschedulable nominated released refused rejected expired requeued")) of_pod_ = "idle";
    if (schema::IsOneOf(event, "deleted succeeded failed")) of_pod_ = "";
  }

 private:
  const bool of_node_;
  bool down_;
  bool fenced_;
  bool cordoned_;
  std::string_view of_pod_;
};

std::string Caption(const HistoryEntry& entry) {
  return Cat(Timestamp(entry.time), " ", entry.pod.name, " ", entry.event, entry.node.empty() ? "" : " on ", entry.node,
             entry.detail.empty() ? "" : ": ", entry.detail);
}

// At most `most` of the groups, none of which is empty.
std::vector<Entries> Foremost(std::map<ObjectRef, Entries> groups, size_t most) {
  std::vector<Entries> ranked;
  ranked.reserve(groups.size());
  for (auto& [ref, entries] : groups) ranked.push_back(std::move(entries));
  // Entries are in order in one array, so a later one has a higher address.
  std::ranges::sort(ranked, std::greater(), [](const Entries& entries) { return entries.back(); });
  std::ranges::stable_partition(ranked, [](const Entries& entries) { return std::ranges::any_of(entries, IsTrouble); });
  ranked.resize(std::min(ranked.size(), most));
  return ranked;
}

class Timeline {
 public:
  Timeline(Html& html, WallTime start, WallTime end) : html_(html), start_(start), end_(end) {}

  void RenderWorkload(const Entries& entries) {
    const ObjectRef& workload = entries.front()->workload;
    std::map<ObjectRef, Entries> pods;
    for (const HistoryEntry* entry : entries) {
      if (entry->pod.kind == "Pod") pods[entry->pod].push_back(entry);
    }
    const size_t count = pods.size();
    std::vector<Entries> lanes = Foremost(std::move(pods), kMaxPodLanes);
    std::ranges::sort(lanes, {}, [](const Entries& lane) { return lane.front(); });
    RenderCard(Cat(workload.kind, " ", FullName(workload)), lanes, count, entries);
  }

  void RenderCard(std::string_view title, const std::vector<Entries>& lanes, size_t count, const Entries& all) {
    html_.Tag("<div class=\"card timeline\"><h3>").Text(title).Tag("</h3>");
    for (const Entries& lane : lanes) RenderLane(lane);
    if (lanes.size() < count)
      html_.Tag("<p><small>").Text(Cat("and ", count - lanes.size(), " more")).Tag("</small></p>");
    size_t listed = 0;
    for (auto entry = all.rbegin(); entry != all.rend() && listed < kMaxTroublesListed; ++entry) {
      if (!IsTrouble(*entry)) continue;
      html_.Tag("<p><small class=trouble>").Text(Caption(**entry)).Tag("</small></p>");
      ++listed;
    }
    html_.Tag("</div>\n");
  }

 private:
  double PercentAt(WallTime time) const {
    using Seconds = std::chrono::duration<double>;
    const auto since_start = [&](WallTime at) {
      return Seconds(at.time_since_epoch()) - Seconds(start_.time_since_epoch());
    };
    return std::clamp(100 * since_start(time).count() / std::max(since_start(end_).count(), 1.0), 0.0, 100.0);
  }

  void RenderBar(std::string_view tone, WallTime from, WallTime to, std::string_view caption) {
    if (tone.empty()) return;
    const double left = PercentAt(from);
    html_.Tag("<i class=\"").Text(tone).Tag("\" style=\"");
    html_.Text(absl::StrFormat("left:%.2f%%;width:%.2f%%", left, std::max(PercentAt(to) - left, 0.0)));
    html_.Tag("\" title=\"").Text(caption).Tag("\"></i>");
  }

  void RenderLane(const Entries& all) {
    const auto entries = std::span(all).last(std::min(all.size(), kMaxEntriesInLane));
    html_.Tag("<div class=lane><span><bdi>").Text(entries.front()->pod.name).Tag("</bdi></span><div class=track>");
    Tone tone(*all.front());
    const HistoryEntry* begun = nullptr;
    const auto end_bar = [&](std::string_view name, WallTime at) {
      RenderBar(name, begun != nullptr ? begun->time : start_, at, begun != nullptr ? Caption(*begun) : "");
    };
    for (const HistoryEntry* entry : all) {
      const std::string_view before = tone.name();
      tone.Follow(entry->event);
      if (tone.name() == before) continue;
      if (entry >= entries.front()) end_bar(before, entry->time);
      begun = entry;
    }
    end_bar(tone.name(), end_);
    for (const HistoryEntry* entry : entries) {
      if (!IsTrouble(entry) || entry->pod.kind != "Pod") continue;
      html_.Tag("<b style=\"").Text(absl::StrFormat("left:%.2f%%", PercentAt(entry->time)));
      html_.Tag("\" title=\"").Text(Caption(*entry)).Tag("\"></b>");
    }
    html_.Tag("</div></div>");
  }

  Html& html_;
  const WallTime start_;
  const WallTime end_;
};

}  // namespace

void RenderTimeline(Html& html, const Site& site) {
  std::map<ObjectRef, Entries> workloads;
  std::map<ObjectRef, Entries> nodes;
  Entries of_nodes;
  WallTime start = site.time;
  WallTime end = site.time;
  for (const HistoryEntry& entry : site.history) {
    if (entry.pod.kind == "Node") {
      nodes[entry.pod].push_back(&entry);
      of_nodes.push_back(&entry);
    } else if (!entry.workload.name.empty()) {
      workloads[entry.workload].push_back(&entry);
    } else {
      continue;
    }
    start = std::min(start, entry.time);
    end = std::max(end, entry.time);
  }
  if (workloads.empty() && nodes.empty()) return;

  html.Tag("<h2>Timeline</h2>\n<small class=axis><span>").Text(Cat("From ", Timestamp(start), " to ", Timestamp(end)));
  html.Tag("</span><span class=key><i class=idle></i>pending<i class=up></i>bound or up");
  html.Tag("<i class=between></i>starting, stopping or cordoned<i class=down></i>failure or down</span></small>\n");
  Timeline timeline(html, start, end);
  const size_t eventful = nodes.size();
  const size_t steady = std::ranges::count_if(site.nodes, [&](const Site::Node& node) {
    return !nodes.contains({"Node", "", node.usage.name});
  });
  if (eventful > 0) {
    const std::string title =
        steady > 0 ? Cat("Node health, with no change on ", Counted(steady, "other node")) : "Node health";
    timeline.RenderCard(title, Foremost(std::move(nodes), kMaxNodeLanes), eventful, of_nodes);
  }
  const size_t count = workloads.size();
  for (const Entries& entries : Foremost(std::move(workloads), kMaxWorkloadsShown)) timeline.RenderWorkload(entries);
  if (count > kMaxWorkloadsShown) {
    html.Tag("<small>").Text(Cat("and ", count - kMaxWorkloadsShown, " more workloads; `berth history` has them all"));
    html.Tag("</small>\n");
  }
}

}  // namespace berth::cli
