// `berth fence` and `berth rebalance`: for a box that has died, and for one that has come.

#include <absl/strings/numbers.h>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

template <typename Result>
absl::Status PrintResult(const Result& result, Output output) {
  BERTH_ASSIGN_OR_RETURN(const schema::Json json, schema::Json::Parse(ToJson(result)));
  PrintDocument(json, output);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunFence(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  const std::string node = NamedNodes(arguments).front();
  BERTH_ASSIGN_OR_RETURN(const FenceResult result, target->Fence(node));
  if (arguments.structured()) return PrintResult(result, arguments.output);
  PrintLine(Cat("Fenced ", node, "; ", Counted(result.deleted.size(), "pod"), " deleted, ", result.requeued.size(),
                " queued again."));
  Table table;
  for (const ObjectRef& pod : result.deleted) table.Add({"deleted", FullName(pod)});
  for (const ObjectRef& pod : result.requeued) table.Add({"queued", FullName(pod)});
  table.Print("  ");
  if (target->Get({"Node", "", node}).ok()) Note(Cat("When it is back, run `berth uncordon ", node, "`."));
  return absl::OkStatus();
}

absl::Status RunRebalance(const Arguments& arguments) {
  RebalanceOptions options;
  if (!arguments.max_moves.empty() && !absl::SimpleAtoi(arguments.max_moves, &options.max_moves))
    return UsageError(Cat("--max-moves: \"", arguments.max_moves, "\" is not a whole number"));
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  BERTH_ASSIGN_OR_RETURN(const RebalanceResult result, target->Rebalance(options));
  if (arguments.structured()) return PrintResult(result, arguments.output);
  if (result.moves.empty()) {
    PrintLine("Nothing is worth moving.");
    return absl::OkStatus();
  }
  PrintLine(result.under_way ? Cat("No new moves, with ", Counted(result.moves.size(), "move"), " still under way.")
                             : Cat("Opened ", Counted(result.moves.size(), "move"), "."));
  Table table({"NAME", "FROM", "TO", "PURPOSE", "ORDER"});
  for (const Move& move : result.moves)
    table.Add(
        {FullName(move.pod), move.from, move.to, move.purpose, move.starts_first ? "starts first" : "stops first"});
  table.Print();
  Note(target->info().host == kProgramHost ? "Run `berth schedule` to carry them out, and then rebalance again."
                                           : "The host carries them out.");
  return absl::OkStatus();
}

}  // namespace berth::cli
