// The tables that several commands show.
#pragma once

#include <span>
#include <vector>

#include "berth/reports.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {

Table PodTable(std::span<const PodStatus> pods, bool with_namespace, bool wide);
Table EffectTable(const std::vector<Effect>& effects, WallTime now, bool wide);
Table GroupTable(const std::vector<GroupStatus>& groups);
// A row for each holder of each device, or one for a device that is free. The first is the heading.
std::vector<Table::Row> DeviceRows(const std::vector<DeviceStatus>& devices);
Table DeviceTable(const std::vector<DeviceStatus>& devices);
Table HistoryTable(const std::vector<HistoryEntry>& entries, bool with_pod);

}  // namespace berth::cli
