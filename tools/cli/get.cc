// `berth get`. It prints as it reads, so that a long answer is never whole in memory.

#include <algorithm>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/columns.h"
#include "tools/output/tables.h"

namespace berth::cli {
namespace {

using schema::Json;

// A table's columns are as wide as its first page needs, and grow if a later page needs more, as kubectl's do.
constexpr size_t kRowsInPage = 1000;
constexpr size_t kManifestBytesInPage = size_t{4} << 20;

// Prints a v1 List. It prints nothing before the first item, so that an early error leaves no broken document.
class ListPrinter {
 public:
  explicit ListPrinter(Output output) : yaml_(output == Output::kYaml), items_(output, 1) {}

  absl::Status Add(const Object& object) {
    BERTH_ASSIGN_OR_RETURN(Json manifest, ManifestOf(object));
    Begin();
    items_.Add(std::move(manifest));
    return absl::OkStatus();
  }

  void Finish() {
    Begin();
    items_.Finish();
    if (!yaml_) PrintVerbatim("}\n");
  }

 private:
  void Begin() {
    if (std::exchange(begun_, true)) return;
    PrintVerbatim(yaml_ ? "apiVersion: v1\nkind: List\nitems:"
                        : "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": ");
  }

  bool yaml_;
  ArrayPrinter items_;
  bool begun_ = false;
};

absl::StatusOr<Table> TableOfPods(const Scheduler& scheduler, std::span<const Object> objects,
                                  const Arguments& arguments) {
  std::vector<PodStatus> pods;
  for (const Object& object : objects) {
    BERTH_ASSIGN_OR_RETURN(pods.emplace_back(), scheduler.GetPodStatus(object.ref));
  }
  return PodTable(pods, arguments.all_namespaces, arguments.wide());
}

absl::StatusOr<Table> TableOfNodes(const Scheduler& scheduler, std::span<const Object> objects, bool wide) {
  BERTH_ASSIGN_OR_RETURN(std::vector<NodeUsage> usages, scheduler.ListNodeUsage());
  std::map<std::string, NodeUsage> by_name;
  for (NodeUsage& usage : usages) by_name[usage.name] = std::move(usage);
  Table table({"NAME", "STATE", "CPU", "MEMORY", "PODS", "TAINTS", wide ? "LABELS" : ""});
  for (const Object& object : objects) {
    BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(object));
    const NodeUsage& usage = by_name[object.ref.name];
    const std::vector<ResourceUse> uses = UseOf(usage, false);
    table.Add({object.ref.name, StateOf(usage), uses[0].amounts, uses[1].amounts, uses[2].amounts,
               OrDash(Enumerated(TaintsOf(manifest))), wide ? Flattened(AtPath(manifest, "metadata.labels")) : ""});
  }
  return table;
}

absl::StatusOr<Table> TableOfGroups(const Scheduler& scheduler, std::span<const Object> objects) {
  BERTH_ASSIGN_OR_RETURN(std::vector<GroupStatus> groups, scheduler.ListGroupStatus());
  std::set<std::string> wanted;
  for (const Object& object : objects) wanted.insert(FullName(object.ref));
  std::erase_if(groups, [&](const GroupStatus& group) {
    return group.group.kind != objects.front().ref.kind || !wanted.contains(FullName(group.group));
  });
  return GroupTable(groups);
}

absl::StatusOr<Table> TableOfColumns(std::span<const Object> objects, const Arguments& arguments) {
  std::vector<Column> columns = ColumnsOf(objects.front().ref.kind);
  if (arguments.wide()) columns.push_back({"LABELS", "metadata.labels"});
  const bool with_namespace = arguments.all_namespaces && !objects.front().ref.namespace_name.empty();
  Table::Row heading = with_namespace ? Table::Row{"NAMESPACE", "NAME"} : Table::Row{"NAME"};
  for (const Column& column : columns) heading.emplace_back(column.heading);
  Table table(std::move(heading));
  for (const Object& object : objects) {
    BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(object));
    Table::Row row;
    if (with_namespace) row.push_back(object.ref.namespace_name);
    row.push_back(object.ref.name);
    for (const Column& column : columns) row.push_back(column.ValueIn(manifest));
    table.Add(std::move(row));
  }
  return table;
}

absl::StatusOr<Table> TableOfKind(const Scheduler& scheduler, std::span<const Object> objects,
                                  const Arguments& arguments) {
  const std::string& kind = objects.front().ref.kind;
  if (kind == "Pod") return TableOfPods(scheduler, objects, arguments);
  if (kind == "Node") return TableOfNodes(scheduler, objects, arguments.wide());
  if (IsPodGroupKind(kind)) return TableOfGroups(scheduler, objects);
  return TableOfColumns(objects, arguments);
}

// Prints one table for each run of a kind, a page at a time. If there are several tables, each has its kind above it.
class TablePrinter {
 public:
  TablePrinter(const Scheduler& scheduler, const Arguments& arguments) : scheduler_(scheduler), arguments_(arguments) {}

  absl::Status Add(Object object) {
    const bool other_kind = !page_.empty() && page_.front().ref.kind != object.ref.kind;
    if (other_kind || page_.size() == kRowsInPage || page_bytes_ > kManifestBytesInPage) {
      // A first table of several pages begins before we know whether another follows, which `get all` makes likely.
      titled_ = titled_ || other_kind || arguments_.words.front() == "all";
      BERTH_RETURN_IF_ERROR(Flush());
    }
    page_bytes_ += object.json.size();
    page_.push_back(std::move(object));
    return absl::OkStatus();
  }

  absl::Status Flush() {
    if (page_.empty()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(const Table table, TableOfKind(scheduler_, page_, arguments_));
    if (const std::string& kind = page_.front().ref.kind; kind != printed_kind_) {
      if (printed()) PrintLine();
      if (titled_) PrintLine(kind + ":");
      printed_kind_ = kind;
      widths_.clear();
    }
    table.PrintPage(widths_);
    page_.clear();
    page_bytes_ = 0;
    return absl::OkStatus();
  }

  bool printed() const { return !printed_kind_.empty(); }

 private:
  const Scheduler& scheduler_;
  const Arguments& arguments_;
  std::vector<Object> page_;
  size_t page_bytes_ = 0;
  std::string printed_kind_;
  std::vector<size_t> widths_;
  bool titled_ = false;
};

void NoteNothingFound(const Arguments& arguments) {
  const std::vector<std::string> kinds = schema::ResolveKind(arguments.words.front(), {});
  Note(arguments.all_namespaces || (kinds.size() == 1 && !schema::IsNamespaced(kinds[0]))
           ? "Nothing found."
           : Cat("Nothing found in the namespace ", arguments.namespace_name, "; -A looks in all."));
}

// Much quicker than the other tables, since it reads no manifest.
absl::Status PrintPodTable(const Scheduler& scheduler, const Query& query, const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<PodStatus> pods, scheduler.ListPodStatus(query));
  if (pods.empty()) NoteNothingFound(arguments);
  std::vector<size_t> widths;
  for (size_t first = 0; first < pods.size(); first += kRowsInPage) {
    const auto page = std::span(pods).subspan(first, std::min(kRowsInPage, pods.size() - first));
    PodTable(page, arguments.all_namespaces, arguments.wide()).PrintPage(widths);
  }
  return absl::OkStatus();
}

absl::Status GetSelection(const Scheduler& scheduler, const Arguments& arguments) {
  const std::string& kind = arguments.words.front();
  const Query query = SelectionOf(arguments, kind == "all" ? "" : kind);
  if (arguments.structured()) {
    ListPrinter list(arguments.output);
    BERTH_RETURN_IF_ERROR(ForEachOfKnownKind(scheduler, query, std::bind_front(&ListPrinter::Add, &list)));
    list.Finish();
    return absl::OkStatus();
  }
  if (NamesKind(kind, "Pod")) return PrintPodTable(scheduler, query, arguments);
  TablePrinter tables(scheduler, arguments);
  BERTH_RETURN_IF_ERROR(ForEachOfKnownKind(scheduler, query, std::bind_front(&TablePrinter::Add, &tables)));
  BERTH_RETURN_IF_ERROR(tables.Flush());
  if (!tables.printed()) NoteNothingFound(arguments);
  return absl::OkStatus();
}

}  // namespace

absl::Status RunGet(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> named, NamedObjects(arguments));
  if (!named.empty() && (arguments.all_namespaces || !arguments.selector.empty())) {
    return UsageError("-A and -l do not go with names");
  }
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  if (named.empty()) return GetSelection(*scheduler, arguments);

  std::vector<Object> objects;
  for (const ObjectRef& object : named) {
    BERTH_ASSIGN_OR_RETURN(objects.emplace_back(), scheduler->Get(object));
  }
  if (!arguments.structured()) {
    TablePrinter tables(*scheduler, arguments);
    for (Object& object : objects) BERTH_RETURN_IF_ERROR(tables.Add(std::move(object)));
    return tables.Flush();
  }
  if (objects.size() > 1) {
    ListPrinter list(arguments.output);
    for (const Object& object : objects) BERTH_RETURN_IF_ERROR(list.Add(object));
    list.Finish();
    return absl::OkStatus();
  }
  BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(objects.front()));
  PrintDocument(manifest, arguments.output);
  return absl::OkStatus();
}

}  // namespace berth::cli
