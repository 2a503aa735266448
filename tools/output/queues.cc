#include "tools/output/queues.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "schema/base/scalars.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

std::vector<std::string> IndentedNames(const std::vector<QueueStatus>& queues) {
  std::map<ObjectRef, size_t> depths;
  std::vector<std::string> names;
  for (const QueueStatus& queue : queues) {
    // LocalQueues come after the whole tree.
    const auto parent = queue.queue.namespace_name.empty() ? depths.find(queue.parent) : depths.end();
    const size_t depth = depths[queue.queue] = parent == depths.end() ? 0 : parent->second + 1;
    names.push_back(std::string(2 * depth, ' ') + FullName(queue.queue));
  }
  return names;
}

bool IsLocalQueue(const QueueStatus& queue) { return queue.queue.kind.starts_with("LocalQueue."); }

}  // namespace

bool IsQueueKind(std::string_view kind) {
  const schema::Kind* known = schema::FindKind(kind);
  return known != nullptr && known->body == fb::Body::Queue;
}

bool MeansAllQueues(std::string_view word) { return word == "queues" || word == "queue"; }

std::vector<Table::Row> QueueRows(const std::vector<QueueStatus>& queues, bool wide) {
  std::vector<Table::Row> rows;
  const auto add = [&](Table::Row row) {
    if (!wide) row.erase(row.end() - 5, row.end() - 1);
    rows.push_back(std::move(row));
  };
  add({"NAME", "RESOURCE", "GUARANTEE", "SHARE", "USED", "LIMIT", "BACKLOG", "RUNNING", "WAITING", "RESERVED", "WEIGHT",
       "PARENT", "KIND", "STATE"});
  const std::vector<std::string> names = IndentedNames(queues);
  for (size_t i = 0; i < queues.size(); ++i) {
    const QueueStatus& queue = queues[i];
    Table::Row row = {names[i],
                      "-",
                      "-",
                      "-",
                      "-",
                      "-",
                      "-",
                      Cat(queue.running_pods),
                      Cat(queue.waiting_pods),
                      "-",
                      "-",
                      OrDash(queue.parent.name),
                      queue.queue.kind,
                      queue.message.empty() ? "open" : queue.message};
    if (queue.resources.empty()) add(row);
    for (const auto& entry : queue.resources) {
      const auto& [name, resource] = entry;
      const auto spell = [&](int64_t amount) { return schema::FormatAmount(entry.first, amount); };
      const auto quota = [&](std::string text) { return IsLocalQueue(queue) ? "-" : std::move(text); };
      row[1] = name;
      row[2] = quota(resource.nominal ? spell(*resource.nominal) : "all");
      row[3] = quota(spell(resource.share));
      row[4] = spell(resource.used);
      row[5] = resource.limit ? spell(*resource.limit) : "-";
      row[6] = spell(resource.backlog);
      row[9] = quota(spell(resource.reserved));
      row[10] = quota(schema::Json(resource.weight).text());
      add(std::exchange(row, Table::Row(row.size())));
    }
  }
  return rows;
}

Table QueueTable(const std::vector<QueueStatus>& queues, bool wide) {
  Table table;
  for (Table::Row& row : QueueRows(queues, wide)) table.Add(std::move(row));
  return table;
}

Table QueueUseTable(const std::vector<QueueStatus>& queues) {
  Table table({"QUEUE", "RESOURCE", "USED OF ITS SHARE", "", "USED", "SHARE", "GUARANTEE", "BACKLOG"});
  std::vector<std::string> names = IndentedNames(queues);
  for (size_t i = 0; i < queues.size(); ++i) {
    if (IsLocalQueue(queues[i])) continue;
    if (queues[i].resources.empty()) table.Add({names[i], "-"});
    for (const auto& entry : queues[i].resources) {
      const QueueStatus::Resource& resource = entry.second;
      const auto spell = [&](int64_t amount) { return schema::FormatAmount(entry.first, amount); };
      const double part =
          static_cast<double>(resource.used) / static_cast<double>(std::max<int64_t>(resource.share, 1));
      const int percent = static_cast<int>(std::min(std::round(100 * part), 999.0));
      table.Add({std::exchange(names[i], {}), entry.first, Bar(percent), Cat(percent, "%"), spell(resource.used),
                 spell(resource.share), resource.nominal ? spell(*resource.nominal) : "all", spell(resource.backlog)});
    }
  }
  return table;
}

}  // namespace berth::cli
