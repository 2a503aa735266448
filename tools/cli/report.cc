#include <cerrno>
#include <cstdio>
#include <filesystem>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/open.h"
#include "tools/output/terminal.h"
#include "tools/report/page.h"

namespace berth::cli {
namespace {

absl::StatusOr<std::vector<Site::Node>> SurveyNodes(const Scheduler& scheduler) {
  BERTH_ASSIGN_OR_RETURN(std::vector<NodeUsage> usages, scheduler.ListNodeUsage());
  std::vector<Site::Node> nodes;
  for (NodeUsage& usage : usages) {
    BERTH_ASSIGN_OR_RETURN(const schema::Json manifest, GetManifest(scheduler, {"Node", "", usage.name}));
    Site::Node& node = nodes.emplace_back(Site::Node{.usage = std::move(usage), .taints = TaintsOf(manifest)});
    for (const auto& [key, value] : AtPath(manifest, "metadata.labels").members()) {
      node.labels.push_back(Cat(key, "=", value.text()));
    }
  }
  return nodes;
}

// The page is passed around, so it names the store's directory and not the path to it.
std::string SiteName(const std::string& db) {
  std::error_code error;
  const std::filesystem::path path = std::filesystem::canonical(db, error);
  return error ? db : path.filename().string();
}

absl::Status WritePage(const std::string& path, std::string_view page) {
  FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return absl::ErrnoToStatus(errno, Cat("cannot write ", path));
  const bool written = std::fwrite(page.data(), 1, page.size(), file) == page.size();
  if (std::fclose(file) != 0 || !written) return absl::ErrnoToStatus(errno, Cat("cannot write ", path));
  return absl::OkStatus();
}

}  // namespace

absl::Status RunReport(const Arguments& arguments) {
  const std::string& path = arguments.report_file;
  if (path == "table" || path == "wide" || path == "json" || path == "yaml") {
    return UsageError("report's -o names the file to write, as in: report -o site.html");
  }
  BERTH_ASSIGN_OR_RETURN(const Time now, TimeOf(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  Site site = {.name = SiteName(arguments.db), .time = now.wall, .store = scheduler->info()};
  BERTH_ASSIGN_OR_RETURN(site.nodes, SurveyNodes(*scheduler));
  BERTH_ASSIGN_OR_RETURN(site.pods, scheduler->ListPodStatus());
  BERTH_ASSIGN_OR_RETURN(site.groups, scheduler->ListGroupStatus());
  BERTH_ASSIGN_OR_RETURN(site.queues, scheduler->ListQueueStatus());
  BERTH_ASSIGN_OR_RETURN(site.devices, scheduler->ListDevices());
  BERTH_ASSIGN_OR_RETURN(site.effects, scheduler->OpenEffects());
  BERTH_ASSIGN_OR_RETURN(site.history, scheduler->History());
  const std::string page = RenderPage(site);
  if (path == "-") {
    PrintVerbatim(page);
    return absl::OkStatus();
  }
  BERTH_RETURN_IF_ERROR(WritePage(path, page));
  PrintLine(Cat("Wrote ", path, "."));
  return absl::OkStatus();
}

}  // namespace berth::cli
