#include "tools/report/page.h"

#include <absl/strings/str_replace.h>

#include <algorithm>
#include <map>
#include <span>

#include "schema/base/text.h"
#include "tools/output/terminal.h"

namespace berth::cli {
namespace {

constexpr size_t kMaxPageRows = 200;
constexpr size_t kMaxPageHistory = 30;
constexpr size_t kMaxPodsUnfolded = 12;

constexpr std::string_view kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>
:root { color-scheme: light dark; --page: #f5f6f8; --card: #fff; --ink: #1b2330; --faint: #5c6778; --line: #dde1e7;
  --fine: #2f7d6d; --tight: #b06a00; --over: #c0362c; }
@media (prefers-color-scheme: dark) { :root { --page: #14181e; --card: #1e242d; --ink: #e5e9ef; --faint: #9aa5b5;
  --line: #343d4a; --fine: #55b8a4; --tight: #e8a33d; --over: #f0786e; } }
body { max-width: 76rem; margin: 0 auto; padding: 1.5rem; background: var(--page); color: var(--ink);
  font: 15px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; font-variant-numeric: tabular-nums; }
h1 { margin: 0; font-size: 1.6rem; } h2 { margin: 2rem 0 .7rem; font-size: 1.15rem; } h3 { margin: 0 0 .5rem; font-size: 1rem; }
p { margin: .3rem 0; } small, summary, th { color: var(--faint); font-size: .85rem; }
summary { cursor: pointer; margin-top: .5rem; }
.figures { display: flex; flex-wrap: wrap; gap: .5rem 2.5rem; margin: 1.2rem 0; }
.figures b { display: block; font-size: 1.7rem; line-height: 1.1; }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(21rem, 100%), 1fr)); gap: .8rem; }
.card { background: var(--card); border: 1px solid var(--line); border-radius: 8px; padding: .9rem 1rem; }
.cards .card { content-visibility: auto; contain-intrinsic-size: auto 14rem; }
.card + .card.queue { margin-top: .6rem; } .queue { border-left: 4px solid var(--tight); }
.use { display: flex; justify-content: space-between; gap: 1rem; margin-top: .35rem; font-size: .85rem; }
.bar { height: .55rem; border-radius: 4px; background: var(--line); overflow: hidden; }
.bar i { display: block; height: 100%; background: var(--fine); }
.bar .tight { background: var(--tight); } .bar .over { background: var(--over); }
ul { display: flex; flex-wrap: wrap; gap: .3rem; margin: .4rem 0 0; padding: 0; list-style: none; }
li { padding: 0 .45rem; border: 1px solid var(--line); border-radius: 4px; font-size: .82rem; }
mark { background: none; color: var(--tight); font-weight: 600; }
.rows { overflow-x: auto; } table { width: 100%; border-collapse: collapse; font-size: .9rem; }
th, td { padding: .25rem 1rem .25rem 0; text-align: left; vertical-align: top; white-space: nowrap; }
td { border-top: 1px solid var(--line); } td:last-child { white-space: normal; min-width: 12rem; width: 100%; }
</style>
)";

// Markup is only ever a literal, and all else goes through Text; so nothing of the user's can become markup.
class Html {
 public:
  template <size_t kSize>
  Html& Tag(const char (&markup)[kSize]) {
    html_ += markup;
    return *this;
  }

  Html& Text(std::string_view text) {
    html_ += absl::StrReplaceAll(Printable(text),
                                 {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
    return *this;
  }

  std::string Take() { return std::move(html_); }

 private:
  std::string html_{kPageHead};
};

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
  RenderNodes(html, site);
  RenderGangs(html, site);
  RenderEffects(html, site);
  RenderHistory(html, site);
  return html.Tag("</html>\n").Take();
}

}  // namespace berth::cli
