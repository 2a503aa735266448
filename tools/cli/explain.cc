// `berth explain`: why a pod is pending, or why it would go to that node.

#include <algorithm>
#include <map>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using ExplainedNodes = std::vector<const Explanation::Node*>;

constexpr size_t kMaxFittingShown = 10;
constexpr size_t kMaxRejectedShown = 20;
constexpr size_t kMaxNodesForReason = 3;

int64_t ScoreFrom(const Explanation::Node& node, const std::string& plugin) {
  const auto found = std::ranges::find(node.scores, plugin, &Explanation::Score::plugin);
  return found == node.scores.end() ? 0 : found->score;
}

// The chosen node first, then by score.
ExplainedNodes FittingNodes(const Explanation& explanation) {
  ExplainedNodes nodes;
  for (const Explanation::Node& node : explanation.nodes) {
    if (node.feasible) nodes.push_back(&node);
  }
  std::ranges::stable_sort(nodes, std::greater(), [&](const Explanation::Node* node) {
    return std::pair(node->name == explanation.node, node->score);
  });
  return nodes;
}

std::string WhyChosen(const ExplainedNodes& fitting) {
  if (fitting.size() < 2) return "It is the only node that fits.";
  const Explanation::Node& chosen = *fitting[0];
  const Explanation::Node& second = *fitting[1];
  if (chosen.score < second.score)
    return Cat("It is preferred to ", second.name, " for a reason other than its score.");
  if (chosen.score == second.score) {
    const size_t tied = std::ranges::count(fitting, chosen.score, &Explanation::Node::score);
    return Cat("It ties with ", Counted(tied - 1, "other node"), " for the best score.");
  }
  std::vector<std::string> differences;
  for (const auto& [plugin, score] : chosen.scores) {
    const int64_t difference = score - ScoreFrom(second, plugin);
    if (difference != 0) differences.push_back(Cat(plugin, difference > 0 ? " +" : " ", difference));
  }
  return Cat("It leads ", second.name, " by ", chosen.score - second.score, ": ", Enumerated(differences), ".");
}

// Unless `all`, only those that tell the nodes apart.
std::vector<std::string> ScoringPlugins(const ExplainedNodes& nodes, bool all) {
  std::vector<std::string> plugins;
  for (const auto& entry : nodes.front()->scores) {
    const auto differs = [&](const Explanation::Node* node) { return ScoreFrom(*node, entry.plugin) != entry.score; };
    if (all || std::ranges::any_of(nodes, differs)) plugins.push_back(entry.plugin);
  }
  return plugins;
}

void PrintFitting(ExplainedNodes nodes, bool all) {
  const size_t total = nodes.size();
  const std::vector<std::string> plugins = ScoringPlugins(nodes, all);
  if (!all && total > kMaxFittingShown) nodes.resize(kMaxFittingShown);
  Table::Row heading = {"FITS", "SCORE"};
  heading.insert(heading.end(), plugins.begin(), plugins.end());
  const bool has_volumes = std::ranges::any_of(nodes, [](const auto* node) { return !node->volumes.empty(); });
  if (has_volumes) heading.emplace_back("VOLUMES");
  if (std::ranges::any_of(nodes, [](const auto* node) { return !node->devices.empty(); }))
    heading.emplace_back("DEVICES");
  Table table(std::move(heading));
  for (const Explanation::Node* node : nodes) {
    Table::Row row = {node->name, Cat(node->score)};
    for (const std::string& plugin : plugins) row.push_back(Cat(ScoreFrom(*node, plugin)));
    std::vector<std::string> volumes;
    volumes.reserve(node->volumes.size());
    for (const Effect::Volume& volume : node->volumes) volumes.push_back(Cat(volume.claim, " on ", volume.volume));
    if (has_volumes) row.push_back(Enumerated(volumes));
    row.push_back(Enumerated(InWords(node->devices)));
    table.Add(std::move(row));
  }
  PrintLine();
  table.Print("  ");
  if (nodes.size() < total) PrintLine(Cat("  (and ", total - nodes.size(), " more; see -o wide)"));
}

void PrintRejected(const Explanation& explanation, bool all) {
  std::vector<std::pair<std::string, std::string>> rejected;
  for (const Explanation::Node& node : explanation.nodes) {
    if (!node.feasible) rejected.emplace_back(node.name, Enumerated(node.reasons));
  }
  if (rejected.empty()) return;
  Table table({"DOES NOT FIT", "WHY"});
  if (all || rejected.size() <= kMaxRejectedShown) {
    for (const auto& [node, reasons] : rejected) table.Add({node, reasons});
  } else {
    std::map<std::string, std::vector<std::string>> by_reasons;
    for (const auto& [node, reasons] : rejected) by_reasons[reasons].push_back(node);
    for (const auto& [reasons, nodes] : by_reasons) table.Add({Enumerated(nodes, kMaxNodesForReason), reasons});
  }
  PrintLine();
  table.Print("  ");
}

void PrintExplanation(const Explanation& explanation, bool all) {
  const ExplainedNodes fitting = FittingNodes(explanation);
  if (explanation.node.empty()) {
    PrintLine(Cat(FullName(explanation.pod), " would wait: ", explanation.message));
  } else {
    PrintLine(Cat(FullName(explanation.pod), " would go to ", explanation.node, ". ", WhyChosen(fitting)));
  }
  if (explanation.preemption) {
    std::vector<std::string> victims;
    for (const ObjectRef& victim : explanation.preemption->victims) victims.push_back(FullName(victim));
    PrintLine(Cat("It would make room on ", explanation.preemption->node, " by evicting ", Enumerated(victims), "."));
  }
  if (!fitting.empty()) PrintFitting(fitting, all);
  PrintRejected(explanation, all);
}

absl::StatusOr<std::vector<Explanation>> ExplainAll(const Target& target, Batch batch, const Arguments& arguments) {
  const ExplainOptions options = {.all_reasons = arguments.all_reasons};
  if (!arguments.files.empty()) return target.Explain(std::move(batch), options);
  std::vector<Explanation> explanations;
  for (const ObjectRef& pod : NamedPods(arguments)) {
    BERTH_ASSIGN_OR_RETURN(explanations.emplace_back(), target.Explain(pod, options));
  }
  return explanations;
}

// A placed pod is tried afresh, which may well give another node than the one that it has.
void PrintPresentNode(const Target& target, const ObjectRef& pod) {
  const absl::StatusOr<PodStatus> status = target.GetPodStatus(pod);
  if (!status.ok() || status->node.empty()) return;
  PrintLine(Cat(FullName(pod), " is ", NameOf(status->state), " on ", status->node, ". If it were pending now:"));
}

}  // namespace

absl::Status RunExplain(const Arguments& arguments) {
  if (arguments.files.empty() == arguments.words.empty()) return UsageError("give either a pod's name or -f");
  BERTH_ASSIGN_OR_RETURN(Batch batch, ReadBatch(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kReadOnly));
  const std::vector<std::string> warnings = batch.warnings();
  PrintWarnings(warnings, arguments);
  BERTH_ASSIGN_OR_RETURN(const auto explanations, ExplainAll(*target, std::move(batch), arguments));
  if (explanations.empty()) Note("The input has no pod or workload.");
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const Explanation& explanation : explanations) {
      BERTH_ASSIGN_OR_RETURN(schema::Json json, schema::Json::Parse(ToJson(explanation)));
      if (!warnings.empty() && &explanation == &explanations.front()) json["warnings"] = JsonArrayOf(warnings);
      array.Add(std::move(json));
    }
    array.Finish();
    return absl::OkStatus();
  }
  for (const Explanation& explanation : explanations) {
    if (&explanation != &explanations.front()) PrintLine();
    if (arguments.files.empty()) PrintPresentNode(*target, explanation.pod);
    PrintExplanation(explanation, arguments.wide());
  }
  if (!arguments.files.empty() && explanations.size() > 1)
    Note("Each was tried with its gang, but apart from the others. `berth schedule --dry-run` places them all.");
  return absl::OkStatus();
}

}  // namespace berth::cli
