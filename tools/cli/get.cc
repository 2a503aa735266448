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
#include "tools/output/queues.h"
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
  ListPrinter(StoreInfo store, Output output)
      : store_(std::move(store)), yaml_(output == Output::kYaml), items_(output, 1) {}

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
    const std::string metadata =
        Cat(R"({"resourceVersion": ")", store_.commit_number, store_.paused ? R"(", "paused": true})" : R"("})");
    PrintVerbatim(yaml_ ? Cat("apiVersion: v1\nkind: List\nmetadata: ", metadata, "\nitems:")
                        : Cat("{\n  \"apiVersion\": \"v1\",\n  \"kind\": \"List\",\n  \"metadata\": ", metadata,
                              ",\n  \"items\": "));
  }

  StoreInfo store_;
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

absl::StatusOr<Table> TableOfQueues(const Scheduler& scheduler, std::span<const Object> objects, bool wide) {
  BERTH_ASSIGN_OR_RETURN(std::vector<QueueStatus> queues, scheduler.ListQueueStatus());
  std::set<ObjectRef> unlisted;
  for (const Object& object : objects) unlisted.insert(object.ref);
  std::erase_if(queues, [&](const QueueStatus& queue) { return unlisted.erase(queue.queue) == 0; });
  for (const ObjectRef& queue : unlisted)
    queues.push_back({.queue = queue, .message = "not read: see `berth upgrade`"});
  return QueueTable(queues, wide);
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
  if (IsQueueKind(kind)) return TableOfQueues(scheduler, objects, arguments.wide());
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

// The whole tree, whatever its dialects and their namespaces.
absl::Status PrintQueues(const Scheduler& scheduler, const std::vector<QueueStatus>& queues,
                         const Arguments& arguments) {
  if (!arguments.structured()) {
    QueueTable(queues, arguments.wide()).Print();
    return absl::OkStatus();
  }
  ListPrinter list(scheduler.info(), arguments.output);
  for (const schema::Kind& kind : schema::KnownKinds()) {
    if (IsQueueKind(kind.kind))
      BERTH_RETURN_IF_ERROR(scheduler.ForEach({std::string(kind.kind)}, std::bind_front(&ListPrinter::Add, &list)));
  }
  list.Finish();
  return absl::OkStatus();
}

absl::Status GetSelection(const Scheduler& scheduler, const Arguments& arguments) {
  const std::string& kind = arguments.words.front();
  if (MeansAllQueues(kind) && arguments.selector.empty()) {
    BERTH_ASSIGN_OR_RETURN(const std::vector<QueueStatus> queues, scheduler.ListQueueStatus());
    if (!queues.empty()) return PrintQueues(scheduler, queues, arguments);
  }
  const Query query = SelectionOf(arguments, kind == "all" ? "" : kind);
  if (arguments.structured()) {
    ListPrinter list(scheduler.info(), arguments.output);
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

// Prints the objects, and after that each one that has come, changed or gone.
class Watcher {
 public:
  Watcher(const Arguments& arguments, const std::vector<ObjectRef>& named)
      : arguments_(arguments), query_(SelectionOf(arguments, named.empty() ? arguments.words.front() : named[0].kind)) {
    if (named.empty()) return;
    query_.namespace_name = named[0].namespace_name;
    name_ = named[0].name;
  }

  absl::Status Look(const Scheduler& scheduler) {
    if (!commit_ && !name_.empty())
      BERTH_RETURN_IF_ERROR(scheduler.Get({query_.kind, query_.namespace_name, name_}).status());
    if (!MayHaveChanged(scheduler)) return absl::OkStatus();
    std::map<ObjectRef, Object> now;
    std::vector<Object> changed;
    BERTH_RETURN_IF_ERROR(ForEachOfKnownKind(scheduler, query_, [&](const Object& object) {
      if (!name_.empty() && object.ref.name != name_) return absl::OkStatus();
      const auto before = shown_.find(object.ref);
      if (before == shown_.end() || before->second.json != object.json) changed.push_back(object);
      if (before != shown_.end() && before->second.uid == object.uid) shown_.erase(before);
      now[object.ref] = object;
      return absl::OkStatus();
    }));
    for (const auto& [ref, gone] : std::exchange(shown_, std::move(now))) BERTH_RETURN_IF_ERROR(PrintGone(gone));
    if (!arguments_.structured()) {
      if (changed.empty()) return absl::OkStatus();
      BERTH_ASSIGN_OR_RETURN(const Table table, TableOfKind(scheduler, changed, arguments_));
      table.PrintPage(widths_);
      return absl::OkStatus();
    }
    for (const Object& object : changed) {
      BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(object));
      PrintStreamItem(manifest, arguments_.output);
    }
    return absl::OkStatus();
  }

 private:
  // If the feed is too old, listing again is the cure.
  bool MayHaveChanged(const Scheduler& scheduler) {
    const std::optional<uint64_t> since = std::exchange(commit_, scheduler.info().commit_number);
    if (!since) return true;
    const absl::StatusOr<ChangeList> list = scheduler.Changes(since);
    return !list.ok() || std::ranges::any_of(list->changes, [&](const Change& change) {
      return std::ranges::count(schema::ResolveKind(query_.kind, {change.object.kind}), change.object.kind) > 0;
    });
  }

  // As kubectl does, with the object as it last was.
  absl::Status PrintGone(const Object& object) {
    if (arguments_.structured()) {
      BERTH_ASSIGN_OR_RETURN(Json manifest, ManifestOf(object));
      manifest["status"]["berth"] = Json::Object({{"state", "deleted"}});
      PrintStreamItem(manifest, arguments_.output);
      return absl::OkStatus();
    }
    Table table(Table::Row{""});
    const bool with_namespace = arguments_.all_namespaces && !object.ref.namespace_name.empty();
    table.Add(with_namespace ? Table::Row{object.ref.namespace_name, object.ref.name, "deleted"}
                             : Table::Row{object.ref.name, "deleted"});
    table.PrintPage(widths_);
    return absl::OkStatus();
  }

  const Arguments& arguments_;
  Query query_;
  std::string name_;
  std::optional<uint64_t> commit_;
  std::map<ObjectRef, Object> shown_;
  std::vector<size_t> widths_;
};

}  // namespace

absl::Status RunGet(const Arguments& arguments) {
  if (arguments.words.front() == "devices") {
    if (arguments.watch || !arguments.selector.empty()) return UsageError("--watch and -l do not go with devices");
    return RunDevices(arguments);
  }
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> named, NamedObjects(arguments));
  if (!named.empty() && (arguments.all_namespaces || !arguments.selector.empty())) {
    return UsageError("-A and -l do not go with names");
  }
  if (!arguments.field_selector.empty()) {
    const std::string node = SelectionOf(arguments, "Pod").node;
    const bool by_node =
        arguments.field_selector == "spec.nodeName=" + node || arguments.field_selector == "spec.nodeName==" + node;
    if (!by_node || node.empty() || !named.empty() || !NamesKind(arguments.words.front(), "Pod"))
      return UsageError("--field-selector has one use: get pods --field-selector spec.nodeName=NODE");
  }
  if (arguments.watch) {
    if (named.size() > 1 || arguments.words.front() == "all")
      return UsageError("--watch takes one kind, or one object");
    Watcher watcher(arguments, named);
    return Watch(arguments, std::bind_front(&Watcher::Look, &watcher));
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
    ListPrinter list(scheduler->info(), arguments.output);
    for (const Object& object : objects) BERTH_RETURN_IF_ERROR(list.Add(object));
    list.Finish();
    return absl::OkStatus();
  }
  BERTH_ASSIGN_OR_RETURN(const Json manifest, ManifestOf(objects.front()));
  PrintDocument(manifest, arguments.output);
  return absl::OkStatus();
}

}  // namespace berth::cli
