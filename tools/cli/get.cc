#include <algorithm>
#include <map>
#include <set>
#include <span>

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

absl::Status PrintManifestList(const std::vector<Object>& objects, Output output) {
  const bool yaml = output == Output::kYaml;
  PrintVerbatim(yaml ? "apiVersion: v1\nkind: List\nitems:"
                     : "{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"items\": ");
  ArrayPrinter items(output, 1);
  for (const Object& object : objects) {
    BERTH_ASSIGN_OR_RETURN(Json manifest, ManifestOf(object));
    items.Add(std::move(manifest));
  }
  items.Finish();
  if (!yaml) PrintVerbatim("}\n");
  return absl::OkStatus();
}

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
    table.Add({object.ref.name, usage.unschedulable ? "cordoned" : "schedulable", uses[0].amounts, uses[1].amounts,
               uses[2].amounts, OrDash(Enumerated(TaintsOf(manifest))),
               wide ? Flattened(AtPath(manifest, "metadata.labels")) : ""});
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

// One table for each run of a kind.
absl::Status PrintObjectTables(const Scheduler& scheduler, const std::vector<Object>& objects,
                               const Arguments& arguments) {
  for (auto first = objects.begin(); first != objects.end();) {
    const std::string& kind = first->ref.kind;
    const auto last = std::find_if(first, objects.end(), [&](const Object& object) { return object.ref.kind != kind; });
    if (first != objects.begin()) PrintLine();
    if (first != objects.begin() || last != objects.end()) PrintLine(kind + ":");
    BERTH_ASSIGN_OR_RETURN(const Table table, TableOfKind(scheduler, {first, last}, arguments));
    table.Print();
    first = last;
  }
  return absl::OkStatus();
}

void NoteNothingFound(const Arguments& arguments) {
  const std::vector<std::string> kinds = schema::ResolveKind(arguments.words.front(), {});
  Note(arguments.all_namespaces || (kinds.size() == 1 && !schema::IsNamespaced(kinds[0]))
           ? "Nothing found."
           : Cat("Nothing found in the namespace ", arguments.namespace_name, "; -A looks in all."));
}

absl::Status GetSelection(const Scheduler& scheduler, const Arguments& arguments) {
  const std::string& kind = arguments.words.front();
  const Query query = SelectionOf(arguments, kind == "all" ? "" : kind);
  if (!arguments.structured() && NamesKind(kind, "Pod")) {
    BERTH_ASSIGN_OR_RETURN(const std::vector<PodStatus> pods, scheduler.ListPodStatus(query));
    if (pods.empty()) {
      NoteNothingFound(arguments);
    } else {
      PodTable(pods, arguments.all_namespaces, arguments.wide()).Print();
    }
    return absl::OkStatus();
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<Object> objects, ListKnownKind(scheduler, query));
  if (arguments.structured()) return PrintManifestList(objects, arguments.output);
  if (objects.empty()) NoteNothingFound(arguments);
  return PrintObjectTables(scheduler, objects, arguments);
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
  if (!arguments.structured()) return PrintObjectTables(*scheduler, objects, arguments);
  if (objects.size() > 1) return PrintManifestList(objects, arguments.output);
  BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(objects.front()));
  PrintDocument(manifest, arguments.output);
  return absl::OkStatus();
}

}  // namespace berth::cli
