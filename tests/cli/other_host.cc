// A host that is not the berth program, and that keeps Secrets. Applies MANIFESTS to the store in DIRECTORY.

#include <cstdio>

#include "berth/scheduler.h"
#include "schema/base/status_macros.h"

namespace {

absl::Status ApplyAsOtherHost(const char* directory, const char* manifests) {
  berth::Batch batch;
  BERTH_RETURN_IF_ERROR(batch.Apply(manifests, {.keep_secrets = true}));
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, berth::Scheduler::Open({.directory = directory,
                                                                       .mode = berth::OpenMode::kCreateIfMissing,
                                                                       .host = "orchestrator"}));
  return scheduler->Commit(std::move(batch)).status();
}

}  // namespace

int main(int argc, char** argv) {
  const absl::Status status = argc == 3 ? ApplyAsOtherHost(argv[1], argv[2])
                                        : absl::InvalidArgumentError("usage: other_host DIRECTORY MANIFESTS");
  if (!status.ok()) std::fprintf(stderr, "%s\n", status.ToString().c_str());
  return status.ok() ? 0 : 1;
}
