// The commands that change objects or answer effects, without scheduling.

#include "tools/cli/change.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <map>
#include <set>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

absl::StatusOr<std::vector<ObjectRef>> ObjectsToDelete(const Arguments& arguments) {
  if (arguments.files.empty() == arguments.words.empty()) return UsageError("give either KIND NAME or -f");
  if (!arguments.selector.empty()) {
    if (arguments.words.size() != 1) return UsageError("-l goes with a kind alone, as in: delete pods -l app=web");
    return std::vector<ObjectRef>();
  }
  if (arguments.all_namespaces) return UsageError("-A goes with -l");
  if (arguments.files.empty()) {
    BERTH_ASSIGN_OR_RETURN(std::vector<ObjectRef> named, NamedObjects(arguments));
    if (named.empty()) return UsageError(Cat("say which ", arguments.words.front(), " to delete, by name or with -l"));
    return named;
  }
  // Only the names matter, and a file that an earlier release took must still serve to delete its objects.
  Arguments lenient = arguments;
  lenient.validation = Validation::kTrusted;
  lenient.keep_secrets = true;
  BERTH_ASSIGN_OR_RETURN(const Batch batch, ReadBatch(lenient));
  std::vector<ObjectRef> objects = batch.applied();
  if (const auto unnamed = std::ranges::find(objects, "", &ObjectRef::name); unnamed != objects.end()) {
    return absl::InvalidArgumentError(Cat("a ", unnamed->kind, " has only a generateName; delete it by its name"));
  }
  return objects;
}

absl::Status SetCordon(const Arguments& arguments, bool unschedulable) {
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  const std::vector<std::string> nodes = NamedNodes(arguments);
  Batch batch;
  // An operator has the last word, and lifts everyone's cordon.
  for (const std::string& node : nodes) batch.Cordon(node, unschedulable, std::string(unschedulable ? "" : kAnyone));
  BERTH_RETURN_IF_ERROR(CommitAndWarn(*target, std::move(batch), arguments).status());
  for (const std::string& node : nodes) PrintLine(Cat(unschedulable ? "Cordoned " : "Uncordoned ", node, "."));
  return absl::OkStatus();
}

void NoteWhoEvicts(const Target& target) {
  if (target.metrics().open_effects == 0 || target.is_live()) return;
  Note(target.info().host == kProgramHost ? "Run `berth schedule` to carry out the evictions."
                                          : "The evictions stay open until the host carries them out.");
}

void PrintCommitJson(const CommitResult& result, Output output) {
  using schema::Json;
  Json json = Json::Object({{"created", result.created},
                            {"updated", result.updated},
                            {"unchanged", result.unchanged},
                            {"deleted", result.deleted},
                            {"uninterpreted", result.uninterpreted},
                            {"terminating", Json::Array()},
                            {"warnings", JsonArrayOf(result.warnings)}});
  for (const ObjectRef& object : result.terminating) {
    json["terminating"].Append(Json::Object({{"kind", object.kind}, {"name", FullName(object)}}));
  }
  AddPruned(result, json);
  PrintDocument(json, output);
}

void PrintTerminating(const CommitResult& result) {
  for (const ObjectRef& object : result.terminating) {
    const std::string name = Cat(object.kind, " ", FullName(object));
    if (object.kind == "Pod") {
      PrintLine(Cat("Evicting ", name, ": it holds its room until its host has stopped it."));
    } else {
      PrintLine(Cat(name, " is terminating: it stays while it is in use."));
    }
  }
}

}  // namespace

void AddPruned(const CommitResult& result, schema::Json& json) {
  for (const ObjectRef& object : result.pruned)
    json["pruned"].Append(schema::Json::Object({{"kind", object.kind}, {"name", FullName(object)}}));
}

void PrintApplied(const CommitResult& result) {
  PrintLine(Cat("Applied ", Counted(result.created + result.updated + result.unchanged, "object"), ": ", result.created,
                " created, ", result.updated, " updated, ", result.unchanged, " unchanged."));
  if (result.uninterpreted > 0) {
    PrintLine(Cat("Kept ", result.uninterpreted, " of them without interpreting their kinds."));
  }
  for (const ObjectRef& object : result.pruned) PrintLine(Cat("Pruned ", object.kind, " ", FullName(object), "."));
  PrintTerminating(result);
}

absl::Status RunApply(const Arguments& arguments) {
  if (arguments.files.empty()) return UsageError("apply needs -f");
  BERTH_ASSIGN_OR_RETURN(Batch batch, ReadBatch(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kCreateIfMissing));
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, CommitAndWarn(*target, std::move(batch), arguments));
  if (arguments.structured()) {
    PrintCommitJson(result, arguments.output);
  } else {
    PrintApplied(result);
  }
  return absl::OkStatus();
}

absl::Status RunDelete(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(std::vector<ObjectRef> objects, ObjectsToDelete(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  if (!arguments.selector.empty()) {
    const auto add = [&](Object object) {
      objects.push_back(std::move(object.ref));
      return absl::OkStatus();
    };
    BERTH_RETURN_IF_ERROR(ForEachOfKnownKind(*target, SelectionOf(arguments, arguments.words.front()), add));
  }
  const DeleteOptions options = {.force = arguments.force, .cascade = arguments.cascade};
  Batch batch;
  std::set<std::string> seen;
  for (ObjectRef& object : objects) {
    // Files often declare the same namespace or class more than once.
    if (!seen.insert(Cat(object.kind, "/", FullName(object))).second) continue;
    // `apply` will have skipped the files' Secrets, unless it was asked to keep them.
    if (arguments.ignore_not_found || (object.kind == "Secret" && !arguments.files.empty())) {
      batch.DeleteIfPresent(std::move(object), {}, options);
    } else {
      batch.Delete(std::move(object), {}, options);
    }
  }
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, CommitAndWarn(*target, std::move(batch), arguments));
  if (arguments.structured()) {
    PrintCommitJson(result, arguments.output);
    return absl::OkStatus();
  }
  if (result.deleted > 0 || result.terminating.empty())
    PrintLine(Cat("Deleted ", Counted(result.deleted, "object"), "."));
  PrintTerminating(result);
  if (std::ranges::count(result.terminating, "Pod", &ObjectRef::kind) > 0) {
    Note("If a pod is certainly not running, as on a node that is off, `berth delete --force` frees its room now.");
  }
  return absl::OkStatus();
}

absl::Status RunSettle(const Arguments& arguments) {
  const std::map<std::string, Outcome> outcomes = {
      {"done", Outcome::kDone}, {"refused", Outcome::kRefused}, {"sent", Outcome::kSent}};
  const auto outcome = outcomes.find(arguments.words.back());
  if (outcome == outcomes.end() || arguments.words.size() < 2) {
    return UsageError("give the effects' ids, then done, refused or sent");
  }
  std::set<EffectId> ids;
  for (size_t i = 0; i + 1 < arguments.words.size(); ++i) {
    EffectId id = 0;
    if (!absl::SimpleAtoi(arguments.words[i], &id)) {
      return UsageError(Cat("\"", arguments.words[i], "\" is not an effect's id; `berth effects` lists them"));
    }
    ids.insert(id);
  }
  Batch batch;
  for (const EffectId id : ids) batch.Settle(id, outcome->second, arguments.reason);
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  BERTH_ASSIGN_OR_RETURN(const CommitResult result, target->Commit(std::move(batch)));
  for (const EffectId id : result.already_closed) {
    PrintLine(Cat("Effect ", id, " had been settled or withdrawn before; nothing changed."));
  }
  PrintLine(Cat("Settled ", Counted(ids.size() - result.already_closed.size(), "effect"), " as ", outcome->first, "."));
  return absl::OkStatus();
}

absl::Status RunCordon(const Arguments& arguments) { return SetCordon(arguments, true); }

absl::Status RunUncordon(const Arguments& arguments) { return SetCordon(arguments, false); }

absl::Status RunDrain(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  const std::vector<std::string> nodes = NamedNodes(arguments);
  for (const std::string& node : nodes) BERTH_RETURN_IF_ERROR(target->Get({"Node", "", node}).status());
  const DrainOptions options = {.force = arguments.force, .delete_emptydir_data = arguments.delete_emptydir_data};
  size_t blocked = 0;
  for (const std::string& node : nodes) {
    BERTH_ASSIGN_OR_RETURN(const DrainResult result, target->Drain(node, options));
    PrintLine(Cat("Cordoned ", node, "; evicting ", Counted(result.evicting.size(), "pod"), "."));
    Table table;
    for (const ObjectRef& pod : result.evicting) table.Add({"evicting", FullName(pod)});
    for (const auto& [pod, cause] : result.blocked) table.Add({"blocked", FullName(pod), cause});
    for (const auto& [pod, cause] : result.stranded) table.Add({"nowhere to go", FullName(pod), cause});
    table.Print("  ");
    blocked += result.blocked.size();
  }
  NoteWhoEvicts(*target);
  if (blocked == 0) return absl::OkStatus();
  return absl::AbortedError(
      Cat(Counted(blocked, "pod"),
          " could not be evicted. If a disruption budget protects one, drain again once others have been replaced; "
          "--force evicts pods that have no owner, and --delete-emptydir-data those with an emptyDir"));
}

absl::Status RunEvict(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto target, OpenTarget(arguments, OpenMode::kMustExist));
  const std::vector<ObjectRef> pods = NamedPods(arguments);
  for (const ObjectRef& pod : pods) BERTH_RETURN_IF_ERROR(target->GetPodStatus(pod).status());
  for (const ObjectRef& pod : pods) {
    Batch batch;
    batch.Evict(pod);
    BERTH_RETURN_IF_ERROR(target->Commit(std::move(batch)).status());
    PrintLine(target->GetPodStatus(pod).ok() ? Cat("Evicting ", FullName(pod), ".")
                                             : Cat("Deleted ", FullName(pod), ", which was not running."));
  }
  NoteWhoEvicts(*target);
  return absl::OkStatus();
}

}  // namespace berth::cli
