// How the tree of queues is shown.
#pragma once

#include <string>
#include <vector>

#include "berth/reports.h"
#include "tools/output/terminal.h"

namespace berth::cli {

bool IsQueueKind(std::string_view kind);
// Whether the word asks for the queues of every dialect.
bool MeansAllQueues(std::string_view word);

// A heading, and a row for each resource of each queue. A queue whose parent comes before it is indented.
std::vector<Table::Row> QueueRows(const std::vector<QueueStatus>& queues, bool wide);
Table QueueTable(const std::vector<QueueStatus>& queues, bool wide);
// Use against the fair share, with bars.
Table QueueUseTable(const std::vector<QueueStatus>& queues);

}  // namespace berth::cli
