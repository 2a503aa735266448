// `berth label`, `annotate`, `taint` and `patch`. Each is one batch, and changes only the part that it names.

#include <algorithm>
#include <functional>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using ObjectEdit = std::function<void(const ObjectRef&, Batch&)>;

// Commits `edit` of each object that the words name, or that -l or --all select.
absl::Status EditObjects(const Arguments& arguments, std::string_view done, const ObjectEdit& edit) {
  BERTH_ASSIGN_OR_RETURN(std::vector<ObjectRef> objects, NamedObjects(arguments));
  const bool selects = arguments.all || !arguments.selector.empty();
  if (arguments.words.empty() || selects != objects.empty())
    return UsageError("name the objects, as KIND NAME... or KIND/NAME...; or give a KIND alone with -l or --all");
  if (arguments.all_namespaces && !selects) return UsageError("-A goes with -l or --all");
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  for (ObjectRef& object : objects) {
    BERTH_ASSIGN_OR_RETURN(const Object found, target->Get(object));
    object = found.ref;
  }
  if (selects) {
    BERTH_RETURN_IF_ERROR(
        ForEachOfKnownKind(*target, SelectionOf(arguments, arguments.words.front()), [&](Object object) {
          objects.push_back(std::move(object.ref));
          return absl::OkStatus();
        }));
  }
  if (objects.empty()) Note("Nothing found.");
  Batch batch;
  for (const ObjectRef& object : objects) edit(object, batch);
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, CommitAndWarn(*target, std::move(batch), arguments));
  for (const ObjectRef& object : objects)
    PrintLine(Cat(done, " ", object.kind, " ", FullName(object), result.updated == 0 ? " (no change)." : "."));
  return absl::OkStatus();
}

// Takes the changes off the end of the words. As for kubectl, one has a mark that a name cannot, or ends in a dash.
std::vector<std::string> TakeChanges(std::vector<std::string>& words, std::string_view marks) {
  const auto first = std::ranges::find_if(words, [&](const std::string& word) {
    return word.ends_with('-') || word.find_first_of(marks) != std::string::npos;
  });
  std::vector<std::string> changes(first, words.end());
  words.erase(first, words.end());
  return changes;
}

absl::Status SetMetadata(Arguments arguments, std::string_view done, decltype(&Batch::Label) set) {
  std::vector<std::pair<std::string, std::optional<std::string>>> values;
  for (const std::string& change : TakeChanges(arguments.words, "=")) {
    if (const size_t equals = change.find('='); equals != std::string::npos) {
      values.emplace_back(change.substr(0, equals), change.substr(equals + 1));
    } else if (change.ends_with('-')) {
      values.emplace_back(change.substr(0, change.size() - 1), std::nullopt);
    } else {
      return UsageError(Cat("\"", change, "\" is neither KEY=VALUE nor KEY-; the objects come first"));
    }
  }
  if (values.empty()) return UsageError("give KEY=VALUE to set, or KEY- to remove");
  return EditObjects(arguments, done, [&](const ObjectRef& object, Batch& batch) {
    for (const auto& [key, value] : values) (batch.*set)(object, key, value, {.overwrite = arguments.overwrite});
  });
}

// Whether kubectl's default, a strategic merge, could make something else of it than a merge patch does.
bool DependsOnType(const schema::Json& patch) {
  return patch.type() == schema::Json::Type::kArray || std::ranges::any_of(patch.members(), [](const auto& member) {
           return member.first.starts_with('$') || DependsOnType(member.second);
         });
}

}  // namespace

absl::Status RunLabel(const Arguments& arguments) { return SetMetadata(arguments, "Labelled", &Batch::Label); }

absl::Status RunAnnotate(const Arguments& arguments) { return SetMetadata(arguments, "Annotated", &Batch::Annotate); }

absl::Status RunTaint(const Arguments& arguments) {
  Arguments nodes = arguments;
  const std::vector<std::string> taints = TakeChanges(nodes.words, "=:");
  if (taints.empty()) return UsageError("give KEY=VALUE:EFFECT to set, or KEY:EFFECT- or KEY- to remove");
  const bool kind_alone = nodes.words.size() == 1 && NamesKind(nodes.words.front(), "Node");
  nodes.words = kind_alone ? std::vector<std::string>() : NamedNodes(nodes);
  nodes.words.insert(nodes.words.begin(), "Node");
  const auto lifts = [](const std::string& taint) { return taint.ends_with('-'); };
  return EditObjects(
      nodes, std::ranges::all_of(taints, lifts) ? "Untainted" : "Tainted", [&](const ObjectRef& node, Batch& batch) {
        for (const std::string& taint : taints) {
          if (lifts(taint)) {
            batch.Untaint(node.name, taint.substr(0, taint.size() - 1), {.by = std::string(kAnyone), .strict = true});
          } else {
            batch.Taint(node.name, taint, {.strict = !arguments.overwrite});
          }
        }
      });
}

absl::Status RunPatch(const Arguments& arguments) {
  if (arguments.patch.empty() == arguments.patch_file.empty()) return UsageError("give either -p or --patch-file");
  if (!arguments.patch_type.empty() && arguments.patch_type != "merge")
    return UsageError(Cat("--type: berth takes only merge patches, not \"", arguments.patch_type, "\""));
  std::string patch = arguments.patch;
  if (patch.empty()) {
    BERTH_ASSIGN_OR_RETURN(patch, ReadInput(arguments.patch_file));
  }
  if (arguments.patch_type.empty() && DependsOnType(schema::Json::Parse(patch).value_or(schema::Json())))
    return UsageError(
        "a list in this patch would replace the whole list, unlike by kubectl's default; add --type merge");
  return EditObjects(arguments, "Patched", [&](const ObjectRef& object, Batch& batch) { batch.Patch(object, patch); });
}

}  // namespace berth::cli
