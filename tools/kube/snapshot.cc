#include "tools/kube/snapshot.h"

#include <absl/cleanup/cleanup.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/mirror/mirror.h"
#include "tools/kube/mirror/reflector.h"

namespace berth::kube {

absl::Status CopyCluster(Context& context, const std::stop_token& stop) {
  Pacer pacer;
  Client client(context.api, pacer, stop);
  Discovery discovery(context.api, stop);
  Mirror mirror(context);
  absl::Status stored;
  Observer observer = mirror.observer();
  observer.changed = [&](Change change) {
    mirror.Add(std::move(change));
    if (mirror.full()) stored.Update(mirror.Commit().status());
  };

  std::vector<Resource> resources = Resources();
  // Pods come last, so that each finds its node, claims and group in the store.
  std::ranges::stable_partition(resources, [](const Resource& resource) { return resource.kind != "Pod"; });
  for (Resource& resource : resources) {
    // The copy keeps every status as it is.
    resource.shows_status = false;
    const absl::StatusOr<std::string_view> version = discovery.ServedVersion(resource);
    absl::Status listed = version.status();
    if (version.ok() && !version->empty())
      listed = List(client, {resource, *version, context.settings}, observer).status();
    if (stop.stop_requested()) return absl::CancelledError("stopped before the snapshot was complete");
    BERTH_RETURN_IF_ERROR(stored);
    if (listed.ok()) continue;
    const std::string fault = Cat("cannot list ", resource.stored_kind, " objects: ", listed.message());
    if (!absl::IsPermissionDenied(listed) || resource.kind == "Pod" || resource.kind == "Node") {
      return absl::UnavailableError(fault);
    }
    context.log(LogLevel::kWarning, fault + "; the snapshot has none");
  }
  BERTH_RETURN_IF_ERROR(mirror.Commit().status());
  const Metrics metrics = context.scheduler.metrics();
  context.log(LogLevel::kInfo,
              Cat("copied ", metrics.nodes, " nodes and ", metrics.pods, " pods from ", context.api.connection.server));
  return absl::OkStatus();
}

absl::Status MakeWhole(const std::string& directory, absl::FunctionRef<absl::Status(const std::string&)> fill) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::path target = fs::absolute(directory, error).lexically_normal();
  if (!target.has_filename()) target = target.parent_path();
  if (fs::exists(target, error) && !(fs::is_directory(target, error) && fs::is_empty(target, error))) {
    return absl::AlreadyExistsError(Cat(directory, " is not empty; a snapshot needs a new directory, named with --db"));
  }
  std::string partial = Cat(target.string(), ".partial-XXXXXX");
  if (mkdtemp(partial.data()) == nullptr) {
    return absl::InternalError(Cat("cannot make ", directory, ": ", std::generic_category().message(errno)));
  }
  const absl::Cleanup remove = [&] { fs::remove_all(partial, error); };
  BERTH_RETURN_IF_ERROR(fill(partial));
  fs::rename(partial, target, error);
  return error ? absl::InternalError(Cat("cannot make ", directory, ": ", error.message())) : absl::OkStatus();
}

}  // namespace berth::kube
