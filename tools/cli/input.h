// Turns the files and names on a command line into what the library takes.
#pragma once

#include <absl/status/statusor.h>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/scheduler.h"
#include "tools/cli/arguments.h"
#include "tools/target/target.h"

namespace berth::cli {

// "-" is standard input.
absl::StatusOr<std::string> ReadInput(const std::string& path);

// Everything that -f names, as one batch.
absl::StatusOr<Batch> ReadBatch(const Arguments& arguments);
void PrintWarnings(const std::vector<std::string>& warnings, const Arguments& arguments);
// Prints the warnings of both the batch and its commit.
absl::StatusOr<CommitResult> CommitAndWarn(Target& target, Batch batch, const Arguments& arguments);

// Whether `word` is one of kubectl's names for `canonical_kind`.
bool NamesKind(std::string_view word, std::string_view canonical_kind);

// From KIND NAME... or KIND/NAME...; after KIND, a name may be NAMESPACE/NAME. KIND alone gives none.
absl::StatusOr<std::vector<ObjectRef>> NamedObjects(const Arguments& arguments);
// From NAME..., NAMESPACE/NAME..., pod/NAME... or pod NAME...
std::vector<ObjectRef> NamedPods(const Arguments& arguments);
// From NAME..., node/NAME... or node NAME...
std::vector<std::string> NamedNodes(const Arguments& arguments);

// What -n, -A, -l and --field-selector select.
Query SelectionOf(const Arguments& arguments, std::string kind);
// Visits the objects that `query` selects.
// NotFound: its kind is neither Kubernetes' own nor stored, so most likely misspelt.
template <typename SchedulerOrTarget>
absl::Status ForEachOfKnownKind(const SchedulerOrTarget& scheduler, const Query& query,
                                const std::function<absl::Status(Object)>& visit);

}  // namespace berth::cli
