// `berth changes`, and following a store that another process writes.

#include <absl/cleanup/cleanup.h>
#include <absl/strings/numbers.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <array>
#include <thread>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

absl::Status PrintChanges(const ChangeList& list, const Arguments& arguments, std::vector<size_t>& widths) {
  if (!arguments.structured()) {
    Table table({"COMMIT", "CHANGE", "KIND", "NAME"});
    for (const Change& change : list.changes)
      table.Add({Cat(change.commit), std::string(NameOf(change.type)), change.object.kind, FullName(change.object)});
    if (!list.changes.empty()) table.PrintPage(widths);
    if (!arguments.watch) Note(Cat("The last commit is ", list.commit, "."));
    return absl::OkStatus();
  }
  schema::Json json = schema::Json::Object({{"commit", list.commit}, {"changes", schema::Json::Array()}});
  for (const Change& change : list.changes) {
    BERTH_ASSIGN_OR_RETURN(schema::Json entry, schema::Json::Parse(ToJson(change)));
    json["changes"].Append(std::move(entry));
  }
  arguments.watch ? PrintStreamItem(json, arguments.output) : PrintDocument(json, arguments.output);
  return absl::OkStatus();
}

}  // namespace

absl::Status Watch(const Arguments& arguments, const std::function<absl::Status(const Scheduler&)>& look) {
  const int events = inotify_init1(IN_CLOEXEC);
  if (events < 0) return absl::ErrnoToStatus(errno, Cat("cannot watch ", arguments.db));
  const absl::Cleanup close_events = [events] { close(events); };
  BERTH_ASSIGN_OR_RETURN(const Options options, OptionsOf(arguments, OpenMode::kReadOnly));
  while (true) {
    const auto began = std::chrono::steady_clock::now();
    // Before each look, so that no commit slips between, and a directory that a restore has put in its place is seen.
    const int error =
        inotify_add_watch(events, arguments.db.c_str(), IN_MODIFY | IN_MOVE | IN_MOVE_SELF | IN_DELETE_SELF) < 0 ? errno
                                                                                                                 : 0;
    {
      BERTH_ASSIGN_OR_RETURN(const auto scheduler, Scheduler::Open(options));
      if (error != 0) return absl::ErrnoToStatus(error, Cat("cannot watch ", arguments.db));
      BERTH_RETURN_IF_ERROR(look(*scheduler));
    }
    BERTH_RETURN_IF_ERROR(FlushOutput());
    // However busy the host is, watching it takes at most a fifth of a processor.
    std::this_thread::sleep_for(4 * (std::chrono::steady_clock::now() - began));
    std::array<char, 1 << 16> unread;
    if (read(events, unread.data(), unread.size()) < 0)
      return absl::ErrnoToStatus(errno, Cat("cannot watch ", arguments.db));
  }
}

absl::Status RunChanges(const Arguments& arguments) {
  std::optional<uint64_t> since;
  if (!arguments.since.empty() && !absl::SimpleAtoi(arguments.since, &since.emplace()))
    return UsageError(Cat("--since: \"", arguments.since, "\" is not the number of a commit"));
  std::vector<size_t> widths;
  bool first = true;
  const auto look = [&](const Scheduler& scheduler) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const ChangeList list, scheduler.Changes(since));
    since = list.commit;
    return std::exchange(first, false) || !list.changes.empty() ? PrintChanges(list, arguments, widths)
                                                                : absl::OkStatus();
  };
  if (arguments.watch) return Watch(arguments, look);
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  return look(*scheduler);
}

}  // namespace berth::cli
