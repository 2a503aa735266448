#include "tools/report/page.h"

#include <algorithm>
#include <map>
#include <span>

#include "schema/base/text.h"
#include "tools/output/queues.h"
#include "tools/output/tables.h"
#include "tools/report/html.h"
#include "tools/report/timeline.h"

namespace berth::cli {
namespace {

constexpr size_t kMaxPageRows = 200;
constexpr size_t kMaxPageHistory = 30;
constexpr size_t kMaxPodsUnfolded = 12;

void RenderChips(Html& html, const std::vector<std::string>& items) {
  html.Tag("<ul>");
  const size_t shown = std::min(items.size(), kMaxPageRows);
  for (size_t i = 0; i < shown; ++i) html.Tag("<li>").Text(items[i]).Tag("</li>");
  if (shown < items.size()) html.Tag("<li>").Text(Cat("and ", items.size() - shown, " more")).Tag("</li>");
  html.Tag("</ul>");
}

void RenderFolded(Html& html, const std::vector<std::string>& items, std::string_view noun, bool open) {
  if (items.empty()) return;
  open ? html.Tag("<details open>") : html.Tag("<details>");
  html.Tag("<summary>").Text(Counted(items.size(), noun)).Tag("</summary>");
  RenderChips(html, items);
  html.Tag("</details>");
}

void RenderBar(Html& html, std::string_view name, std::string_view amounts, int percent, std::string_view tone) {
  html.Tag("<div class=use><span>").Text(name).Tag("</span><span>").Text(amounts).Tag("</span></div>");
  html.Tag("<div class=bar><i class=\"").Text(tone).Tag("\" style=\"width:").Text(Cat(std::min(percent, 100)));
  html.Tag("%\"></i></div>");
}

void RenderUsage(Html& html, const NodeUsage& usage) {
  for (const ResourceUse& use : UseOf(usage, false)) {
    const std::string_view tone = use.percent > 100 ? "over" : (use.percent >= 90 ? "tight" : "fine");
    RenderBar(html, use.resource, Cat(use.amounts, " · ", use.percent, "%"), use.percent, tone);
  }
}

void RenderRows(Html& html, const Table::Row& heading, const std::vector<Table::Row>& rows) {
  html.Tag("<div class=\"card rows\"><table><tr>");
  for (const std::string& cell : heading) html.Tag("<th>").Text(cell).Tag("</th>");
  for (const Table::Row& row : rows) {
    html.Tag("</tr>\n<tr>");
    for (const std::string& cell : row) html.Tag("<td>").Text(cell).Tag("</td>");
  }
  html.Tag("</tr></table></div>\n");
}

void RenderSummary(Html& html, const Site& site) {
  html.Tag("<title>berth: ").Text(site.name).Tag("</title>\n<h1>").Text(site.name).Tag("</h1>\n<small>");
  html.Text(Cat(Timestamp(site.time), " · commit ", site.store.commit_number, " · host ", site.store.host));
  html.Tag("</small>\n");
  if (site.store.paused)
    html.Tag("<p><mark>Paused after a restore: nothing is scheduled until it is resumed.</mark></p>");
  const auto figure = [&](size_t count, std::string_view name) {
    html.Tag("<div><b>").Text(Cat(count)).Tag("</b>").Text(name).Tag("</div>");
  };
  html.Tag("<div class=figures>");
  figure(site.nodes.size(), "Nodes");
  figure(std::ranges::count_if(site.pods, HoldsRoom), "Placed");
  figure(std::ranges::count_if(site.pods, IsPending), "Pending");
  figure(site.effects.size(), "Open effects");
  html.Tag("</div>\n");
}

void RenderQueue(Html& html, const Site& site) {
  html.Tag("<h2>Queue</h2>\n");
  const std::vector<WaitingPods> groups = GroupByReason(site.pods);
  if (groups.empty()) html.Tag("<p>No pod is waiting.</p>\n");
  for (const WaitingPods& group : groups) {
    html.Tag("<div class=\"card queue\"><p>").Text(group.reason).Tag("</p>");
    RenderFolded(html, group.pods, "pod", group.pods.size() <= kMaxPodsUnfolded);
    html.Tag("</div>\n");
  }
}

void RenderNode(Html& html, const Site::Node& node, const std::vector<std::string>& pods) {
  html.Tag("<div class=card><h3>").Text(node.usage.name);
  if (StateOf(node.usage) != kSchedulable) html.Tag(" <mark>").Text(StateOf(node.usage)).Tag("</mark>");
  html.Tag("</h3>");
  RenderUsage(html, node.usage);
  RenderFolded(html, pods, "pod", pods.size() <= kMaxPodsUnfolded);
  RenderFolded(html, node.taints, "taint", true);
  RenderFolded(html, node.labels, "label", false);
  html.Tag("</div>\n");
}

void RenderNodes(Html& html, const Site& site) {
  std::map<std::string, std::vector<std::string>> pods;
  for (const PodStatus& pod : site.pods) {
    const std::string name = FullName(pod.pod);
    if (HoldsRoom(pod)) {
      pods[pod.node].push_back(StateOf(pod) == "bound" ? name : Cat(name, " (", StateOf(pod), ")"));
    } else if (!pod.nominated_node.empty()) {
      pods[pod.nominated_node].push_back(name + " (nominated)");
    }
  }
  html.Tag("<h2>Nodes</h2>\n");
  if (site.nodes.empty()) html.Tag("<p>There are no nodes.</p>\n");
  html.Tag("<div class=cards>\n");
  for (const Site::Node& node : site.nodes) {
    RenderNode(html, node, pods[node.usage.name]);
    pods.erase(node.usage.name);
  }
  for (const auto& [node, stranded] : pods) {
    html.Tag("<div class=card><h3>").Text(node).Tag(" <mark>no such node</mark></h3>");
    RenderFolded(html, stranded, "pod", true);
    html.Tag("</div>\n");
  }
  html.Tag("</div>\n");
}

void RenderGangs(Html& html, const Site& site) {
  if (site.groups.empty()) return;
  html.Tag("<h2>Gangs</h2>\n<div class=cards>\n");
  for (const GroupStatus& group : site.groups) {
    const bool whole = group.placed + group.succeeded >= group.min_member;
    html.Tag("<div class=card><h3>").Text(FullName(group)).Tag("</h3>");
    RenderBar(html, "placed", Cat(group.placed, " of at least ", group.min_member),
              whole ? 100 : static_cast<int>(int64_t{100} * group.placed / group.min_member), whole ? "fine" : "tight");
    html.Tag("<p><small>")
        .Text(Cat(Counted(group.members, "member"), ": ", group.bound, " bound, ", group.succeeded, " succeeded, ",
                  group.failed, " failed"));
    html.Tag("</small></p><p>").Text(group.message).Tag("</p></div>\n");
  }
  html.Tag("</div>\n");
}

// Those that are held come first, since a large site's are not all shown.
void RenderDevices(Html& html, const Site& site) {
  if (site.devices.empty()) return;
  std::vector<DeviceStatus> devices = site.devices;
  std::stable_partition(devices.begin(), devices.end(),
                        [](const DeviceStatus& device) { return !device.holders.empty(); });
  devices.resize(std::min(devices.size(), kMaxPageRows));
  std::vector<Table::Row> rows = DeviceRows(devices);
  rows.erase(rows.begin());
  html.Tag("<h2>Devices</h2>\n");
  RenderRows(html, {"Device", "Node", "Used", "Claim", "Share", "Pods", "Taints"}, rows);
  if (devices.size() < site.devices.size())
    html.Tag("<small>").Text(Cat("and ", site.devices.size() - devices.size(), " more")).Tag("</small>\n");
}

void RenderShares(Html& html, const Site& site) {
  if (site.queues.empty()) return;
  const size_t shown = std::min(site.queues.size(), kMaxPageRows);
  std::vector<Table::Row> rows = QueueRows({site.queues.begin(), site.queues.begin() + shown}, true);
  const Table::Row heading = rows.front();
  rows.erase(rows.begin());
  html.Tag("<h2>Teams' queues</h2>\n");
  RenderRows(html, heading, rows);
  if (shown < site.queues.size())
    html.Tag("<small>").Text(Cat("and ", site.queues.size() - shown, " more")).Tag("</small>\n");
}

void RenderEffects(Html& html, const Site& site) {
  if (site.effects.empty()) return;
  std::vector<Table::Row> rows;
  for (const Effect& effect : std::span(site.effects).first(std::min(site.effects.size(), kMaxPageRows))) {
    rows.push_back({Cat(effect.id), std::string(NameOf(effect.type)), SubjectOf(effect), effect.node,
                    Age(effect.created, site.time), DetailOf(effect)});
  }
  html.Tag("<h2>Open effects</h2>\n");
  RenderRows(html, {"Id", "Type", "Name", "Node", "Age", "Detail"}, rows);
  if (rows.size() < site.effects.size()) {
    html.Tag("<small>").Text(Cat("and ", site.effects.size() - rows.size(), " more")).Tag("</small>\n");
  }
}

void RenderHistory(Html& html, const Site& site) {
  if (site.history.empty()) return;
  std::vector<Table::Row> rows;
  for (auto entry = site.history.rbegin(); entry != site.history.rend() && rows.size() < kMaxPageHistory; ++entry) {
    rows.push_back({Timestamp(entry->time), SubjectOf(*entry), entry->event, entry->node, entry->detail});
  }
  html.Tag("<h2>Latest decisions</h2>\n");
  RenderRows(html, {"Time", "Name", "Event", "Node", "Detail"}, rows);
}

}  // namespace

std::string RenderPage(const Site& site) {
  Html html;
  RenderSummary(html, site);
  RenderQueue(html, site);
  RenderShares(html, site);
  RenderTimeline(html, site);
  RenderNodes(html, site);
  RenderDevices(html, site);
  RenderGangs(html, site);
  RenderEffects(html, site);
  RenderHistory(html, site);
  return html.Tag("</html>\n").Take();
}

}  // namespace berth::cli
