#include "tools/output/tables.h"

#include <utility>

#include "schema/base/text.h"

namespace berth::cli {

Table PodTable(std::span<const PodStatus> pods, bool with_namespace, bool wide) {
  Table table;
  const auto add = [&](Table::Row row) {
    if (!wide) row.erase(row.begin() + 6, row.end() - 1);
    if (!with_namespace) row.erase(row.begin());
    table.Add(std::move(row));
  };
  add({"NAMESPACE", "NAME", "STATE", "NODE", "READY", "RESTARTS", "NOMINATED", "PRIORITY", "GANG", "ATTEMPTS",
       "REASON"});
  for (const PodStatus& pod : pods) {
    add({pod.pod.namespace_name, pod.pod.name, std::string(StateOf(pod)), OrDash(pod.node),
         Cat(pod.ready ? pod.containers : 0, "/", pod.containers), Cat(pod.restarts), OrDash(pod.nominated_node),
         Cat(pod.priority), OrDash(pod.group), Cat(pod.attempts), IsPending(pod) ? WhyPending(pod) : pod.message});
  }
  return table;
}

Table EffectTable(const std::vector<Effect>& effects, WallTime now, bool wide) {
  Table table;
  const auto add = [&](Table::Row row) {
    if (!wide) row.erase(row.end() - 2);
    table.Add(std::move(row));
  };
  add({"ID", "TYPE", "NAME", "NODE", "AGE", "UID", "DETAIL"});
  for (const Effect& effect : effects) {
    add({Cat(effect.id), std::string(NameOf(effect.type)), SubjectOf(effect), OrDash(effect.node),
         Age(effect.created, now), OrDash(effect.uid), DetailOf(effect)});
  }
  return table;
}

Table GroupTable(const std::vector<GroupStatus>& groups) {
  Table table({"NAME", "MINIMUM", "MEMBERS", "PLACED", "BOUND", "SUCCEEDED", "FAILED", "LACKS"});
  for (const GroupStatus& group : groups) {
    table.Add({FullName(group), Cat(group.min_member), Cat(group.members), Cat(group.placed), Cat(group.bound),
               Cat(group.succeeded), Cat(group.failed), group.message});
  }
  return table;
}

std::vector<Table::Row> DeviceRows(const std::vector<DeviceStatus>& devices) {
  constexpr size_t kMostPods = 3;
  std::vector<Table::Row> rows = {{"DEVICE", "NODE", "USED", "CLAIM", "SHARE", "PODS", "TAINTS"}};
  for (const DeviceStatus& device : devices) {
    std::vector<std::string> used;
    used.reserve(device.capacity.size());
    for (const auto& [name, capacity] : device.capacity)
      used.push_back(Cat(name, " ", capacity.used, " of ", capacity.total));
    if (!device.shareable || used.empty())
      used = {device.used > 0 ? "whole" : device.holders.empty() ? "free" : "shared"};
    Table::Row row = {Cat(device.driver, "/", device.pool, "/", device.name),
                      OrDash(device.node),
                      device.published ? Enumerated(used) : "not published",
                      "-",
                      "-",
                      "-",
                      OrDash(Enumerated(device.taints))};
    if (device.holders.empty()) rows.push_back(row);
    for (const DeviceStatus::Holder& holder : device.holders) {
      std::vector<std::string> share;
      share.reserve(holder.consumed.size());
      for (const auto& [name, amount] : holder.consumed) share.push_back(Cat(name, " ", amount));
      std::vector<std::string> pods;
      pods.reserve(holder.pods.size());
      for (const ObjectRef& pod : holder.pods) pods.push_back(pod.name);
      row[3] = FullName(holder.claim);
      row[4] = holder.admin_access ? "admin access" : OrDash(Enumerated(share));
      row[5] = OrDash(Enumerated(pods, kMostPods));
      rows.push_back(std::exchange(row, Table::Row(row.size())));
    }
  }
  return rows;
}

Table DeviceTable(const std::vector<DeviceStatus>& devices) {
  Table table;
  for (Table::Row& row : DeviceRows(devices)) table.Add(std::move(row));
  return table;
}

Table HistoryTable(const std::vector<HistoryEntry>& entries, bool with_pod) {
  Table table;
  const auto add = [&](Table::Row row) {
    if (!with_pod) row.erase(row.begin() + 1);
    table.Add(std::move(row));
  };
  add({"TIME", "NAME", "EVENT", "NODE", "DETAIL"});
  for (const HistoryEntry& entry : entries) {
    add({Timestamp(entry.time), SubjectOf(entry), entry.event, OrDash(entry.node), entry.detail});
  }
  return table;
}

}  // namespace berth::cli
