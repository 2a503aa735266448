#include "tools/cli/input.h"

#include <unistd.h>

#include <algorithm>
#include <span>

#include "engine/api/batch_contents.h"
#include "engine/api/files.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/cli/commands.h"
#include "tools/output/terminal.h"

namespace berth::cli {
namespace {

constexpr size_t kMaxWarningsShown = 20;
constexpr std::string_view kUsageMark = "berth/usage";

std::string SourceName(const std::string& path) { return path == "-" ? "standard input" : path; }

ObjectRef RefTo(std::string kind, const std::string& name, const Arguments& arguments) {
  const size_t slash = name.find('/');
  if (slash == std::string::npos) return {std::move(kind), arguments.namespace_name, name};
  return {std::move(kind), name.substr(0, slash), name.substr(slash + 1)};
}

// The names, less any mention of their kind.
std::vector<std::string> NamesOfKind(std::span<const std::string> words, std::string_view kind) {
  if (words.size() > 1 && NamesKind(words.front(), kind)) words = words.subspan(1);
  std::vector<std::string> names;
  for (const std::string& word : words) {
    const size_t slash = word.find('/');
    names.push_back(slash != std::string::npos && NamesKind(word.substr(0, slash), kind) ? word.substr(slash + 1)
                                                                                         : word);
  }
  return names;
}

}  // namespace

absl::Status UsageError(std::string_view message) {
  absl::Status status = absl::InvalidArgumentError(ToAbsl(message));
  status.SetPayload(ToAbsl(kUsageMark), {});
  return status;
}

bool IsUsageError(const absl::Status& status) { return status.GetPayload(ToAbsl(kUsageMark)).has_value(); }

absl::StatusOr<std::string> ReadInput(const std::string& path) {
  return path == "-" ? ReadAll(STDIN_FILENO, SourceName(path)) : ReadFile(path);
}

absl::StatusOr<Batch> ReadBatch(const Arguments& arguments) {
  if (arguments.prune && !arguments.applyset)
    return UsageError("--prune needs --applyset, to know which objects it may delete");
  if (arguments.applyset && arguments.files.empty()) return UsageError("--applyset needs -f");
  Batch batch;
  ProgressLine progress;
  for (const std::string& path : arguments.files) {
    progress.Show("Reading " + path);
    const ApplyOptions options = {.source = SourceName(path),
                                  .default_namespace = arguments.namespace_name,
                                  .keep_secrets = arguments.keep_secrets,
                                  .validation = arguments.validation};
    if (path != "-") {
      BERTH_RETURN_IF_ERROR(batch.ApplyPath(path, options, arguments.recursive));
      continue;
    }
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadInput(path));
    BERTH_RETURN_IF_ERROR(batch.Apply(text, options));
  }
  progress.Clear();
  // Empty input usually means that the command which was to produce it has failed.
  const BatchContents& contents = BatchContents::Of(batch);
  if (!arguments.files.empty() && batch.empty() && (batch.warnings().empty() || arguments.applyset)) {
    return absl::InvalidArgumentError(Cat("no objects in ", SourceName(arguments.files.front())));
  }
  if (contents.empty_source) Note(Cat("warning: ", *contents.empty_source, " is empty"));
  if (arguments.applyset) batch.MakeSet(*arguments.applyset, {.prune = arguments.prune});
  return batch;
}

void PrintWarnings(const std::vector<std::string>& warnings, const Arguments& arguments) {
  const size_t shown = arguments.wide() ? warnings.size() : std::min(warnings.size(), kMaxWarningsShown);
  for (size_t i = 0; i < shown; ++i) Note("warning: " + warnings[i]);
  if (shown < warnings.size()) Note(Cat("warning: and ", warnings.size() - shown, " more"));
}

absl::StatusOr<CommitResult> CommitAndWarn(Target& target, Batch batch, const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(CommitResult result, target.Commit(std::move(batch)));
  PrintWarnings(result.warnings, arguments);
  return result;
}

bool NamesKind(std::string_view word, std::string_view canonical_kind) {
  return std::ranges::count(schema::ResolveKind(word, {}), canonical_kind) > 0;
}

absl::StatusOr<std::vector<ObjectRef>> NamedObjects(const Arguments& arguments) {
  const std::vector<std::string>& words = arguments.words;
  std::vector<ObjectRef> objects;
  if (!words.empty() && words.front().find('/') == std::string::npos) {
    for (size_t i = 1; i < words.size(); ++i) objects.push_back(RefTo(words.front(), words[i], arguments));
    return objects;
  }
  for (const std::string& word : words) {
    const size_t slash = word.find('/');
    if (slash == std::string::npos) return UsageError(Cat("\"", word, "\" needs its kind too, as in pod/", word));
    objects.push_back(RefTo(word.substr(0, slash), word.substr(slash + 1), arguments));
  }
  return objects;
}

std::vector<ObjectRef> NamedPods(const Arguments& arguments) {
  std::vector<ObjectRef> pods;
  for (const std::string& name : NamesOfKind(arguments.words, "Pod")) pods.push_back(RefTo("Pod", name, arguments));
  return pods;
}

std::vector<std::string> NamedNodes(const Arguments& arguments) { return NamesOfKind(arguments.words, "Node"); }

Query SelectionOf(const Arguments& arguments, std::string kind) {
  // RunGet has checked its form.
  const std::string node = arguments.field_selector.substr(arguments.field_selector.rfind('=') + 1);
  return {std::move(kind), arguments.all_namespaces ? "" : arguments.namespace_name, arguments.selector, node};
}

template <typename SchedulerOrTarget>
absl::Status ForEachOfKnownKind(const SchedulerOrTarget& scheduler, const Query& query,
                                const std::function<absl::Status(Object)>& visit) {
  bool known = query.kind.empty() || !schema::ResolveKind(query.kind, {}).empty();
  BERTH_RETURN_IF_ERROR(scheduler.ForEach(query, [&](Object object) {
    known = true;
    return visit(std::move(object));
  }));
  if (known) return absl::OkStatus();
  // One object of the kind, in any namespace, is enough.
  absl::Status search = scheduler.ForEach({.kind = query.kind}, [](const Object&) { return absl::CancelledError(); });
  if (absl::IsCancelled(search)) return absl::OkStatus();
  BERTH_RETURN_IF_ERROR(search);
  return absl::NotFoundError(Cat("\"", query.kind, "\" is not a kind that berth knows or has stored"));
}

template absl::Status ForEachOfKnownKind(const Scheduler&, const Query&, const std::function<absl::Status(Object)>&);
template absl::Status ForEachOfKnownKind(const Target&, const Query&, const std::function<absl::Status(Object)>&);

}  // namespace berth::cli
