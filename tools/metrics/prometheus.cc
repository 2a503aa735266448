#include "tools/metrics/prometheus.h"

#include <absl/strings/str_format.h>

#include <cmath>

#include "schema/base/text.h"

namespace berth::metrics {
namespace {

std::string Heading(std::string_view name, std::string_view type, std::string_view help) {
  return Cat("# HELP ", name, " ", help, "\n# TYPE ", name, " ", type, "\n");
}

std::string Single(std::string_view name, std::string_view type, std::string_view help, uint64_t value) {
  return Family(name, type, help, {Sample{.value = value}});
}

std::string Histogram(std::string_view name, std::string_view help, const Metrics::Histogram& histogram) {
  std::string text = Heading(name, "histogram", help);
  uint64_t so_far = 0;
  for (int i = 0; i < std::ssize(histogram.buckets) - 1; ++i) {
    so_far += histogram.buckets[i];
    text += Cat(name, absl::StrFormat("_bucket{le=\"%.9g\"} ", std::ldexp(1e-6, i)), so_far, "\n");
  }
  return Cat(text, name, "_bucket{le=\"+Inf\"} ", histogram.count, "\n", name,
             absl::StrFormat("_sum %.6f\n", histogram.sum_seconds), name, "_count ", histogram.count, "\n");
}

}  // namespace

std::string Family(std::string_view name, std::string_view type, std::string_view help,
                   const std::vector<Sample>& samples) {
  std::string text = Heading(name, type, help);
  for (const Sample& sample : samples) {
    text += Cat(name, sample.labels.empty() ? "" : Cat("{", sample.labels, "}"), " ", sample.value, "\n");
  }
  return text;
}

std::string Gauges(const Metrics& metrics) {
  return Cat(Family("scheduler_pending_pods", "gauge", "Pending pods, by queue.",
                    {{R"(queue="active")", metrics.active_pods},
                     {R"(queue="backoff")", metrics.backoff_pods},
                     {R"(queue="gated")", metrics.gated_pods},
                     {R"(queue="unschedulable")", metrics.unschedulable_pods}}),
             Family("scheduler_cache_size", "gauge", "Nodes, and pods whose bind is not yet confirmed.",
                    {{R"(type="assumed_pods")", metrics.assumed_pods}, {R"(type="nodes")", metrics.nodes}}),
             Single("berth_pods", "gauge", "Pods in any state.", metrics.pods),
             Single("berth_down_nodes", "gauge", "Nodes that are not ready or unreachable.", metrics.down_nodes),
             Single("berth_lost_pods", "gauge", "Pods whose node is gone or has been replaced.", metrics.lost_pods),
             Single("berth_open_effects", "gauge", "Effects that are not yet settled.", metrics.open_effects));
}

std::string Counters(const Metrics& metrics) {
  return Cat(
      Family("scheduler_schedule_attempts_total", "counter", "Attempts to schedule a pod, by result.",
             {{R"(result="error")", metrics.attempts_error},
              {R"(result="scheduled")", metrics.attempts_scheduled},
              {R"(result="unschedulable")", metrics.attempts_unschedulable}}),
      Single("scheduler_preemption_attempts_total", "counter", "Attempts to preempt.", metrics.preemption_attempts),
      Single("berth_preemption_victims_total", "counter", "Pods chosen as victims.", metrics.preemption_victims),
      Single("berth_pods_woken_total", "counter", "Unschedulable pods queued again by a change.", metrics.pods_woken),
      Single("berth_written_bytes_total", "counter", "Bytes committed to the store.", metrics.bytes_written),
      Histogram("berth_commit_duration_seconds", "Time to write and sync a commit.", metrics.commit_latency));
}

}  // namespace berth::metrics
