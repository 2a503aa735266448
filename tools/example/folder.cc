#include "folder.h"

#include <sys/inotify.h>

#include <iostream>

namespace {

// A file that is being written must not be taken for whole.
constexpr std::chrono::milliseconds kQuietTime{50};
// What was refused may become possible with no change to a file, as when a Job finishes or a disk is mounted.
constexpr std::chrono::seconds kRetryInterval{2};

}  // namespace

Folder::Folder(const std::filesystem::path& path)
    : path_((std::filesystem::absolute(path) / "").lexically_normal().parent_path()),
      events_(Check(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "inotify")),
      parent_watch_(inotify_add_watch(events_.get(), path_.parent_path().c_str(), IN_CREATE | IN_MOVE)) {}

bool Folder::HasChanged() {
  bool changed = false;
  alignas(inotify_event) char buffer[4096];
  for (ssize_t size = 0; (size = read(events_.get(), buffer, sizeof buffer)) > 0;) {
    for (ssize_t offset = 0; offset < size;) {
      const auto* event = reinterpret_cast<const inotify_event*>(buffer + offset);
      changed |= event->wd != parent_watch_ || (event->len > 0 && path_.filename() == event->name);
      offset += sizeof *event + event->len;
    }
  }
  return changed;
}

void Folder::Deliver(berth::Scheduler& scheduler, Waits& waits) {
  waits.UntilReadable(events_.get());
  if (HasChanged()) deliver_at_ = Clock::now() + kQuietTime;
  if (!deliver_at_ || !waits.Reached(*deliver_at_)) return;
  deliver_at_.reset();
  // Deliver says so if there is no such folder.
  const int watch = inotify_add_watch(events_.get(), path_.c_str(), IN_MODIFY | IN_CREATE | IN_DELETE | IN_MOVE);
  // Delivering again must not take back what `berth rollout undo` or `berth scale` did meanwhile.
  const absl::StatusOr<berth::CommitResult> result =
      scheduler.Deliver(path_, "folder", {.apply = {.keep_secrets = true}, .keep_edits = true});
  const std::string earlier = std::exchange(refusal_, std::string(result.status().message()));
  if (!absl::IsInvalidArgument(result.status())) {
    Check(watch, "watching " + path_.string());
    for (const std::string& warning : Check(result).warnings) std::cerr << warning << '\n';
    return;
  }
  if (refusal_ != earlier) std::cerr << refusal_ << '\n';
  deliver_at_ = Clock::now() + kRetryInterval;
  waits.Until(*deliver_at_);
}
