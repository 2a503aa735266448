// Metrics in Prometheus' text format, under kube-scheduler's names where they mean the same.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "berth/reports.h"

namespace berth::metrics {

struct Sample {
  // As they stand between the braces.
  std::string labels;
  uint64_t value = 0;
};

// `type` is "gauge" or "counter".
std::string Family(std::string_view name, std::string_view type, std::string_view help,
                   const std::vector<Sample>& samples);

// What a store holds.
std::string Gauges(const Metrics& metrics);
// Empty for a site without queues.
std::string QueueGauges(const std::vector<QueueStatus>& queues);
// What a Scheduler has done since it was opened.
std::string Counters(const Metrics& metrics);

}  // namespace berth::metrics
