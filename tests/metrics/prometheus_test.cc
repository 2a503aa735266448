#include "tools/metrics/prometheus.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace berth::metrics {
namespace {

using testing::EndsWith;
using testing::HasSubstr;

TEST(Prometheus, GaugesHaveKubeSchedulersNames) {
  const std::string text = Gauges({.nodes = 3, .pods = 9, .backoff_pods = 2});
  EXPECT_THAT(text, HasSubstr("# TYPE scheduler_pending_pods gauge\n"
                              "scheduler_pending_pods{queue=\"active\"} 0\n"
                              "scheduler_pending_pods{queue=\"backoff\"} 2\n"));
  EXPECT_THAT(text, HasSubstr("\nscheduler_cache_size{type=\"nodes\"} 3\n"));
  EXPECT_THAT(text, HasSubstr("\nberth_pods 9\n"));
}

TEST(Prometheus, BucketsAreCumulativeAndInSeconds) {
  Metrics metrics;
  metrics.commit_latency = {.count = 7, .sum_seconds = 40.25};
  metrics.commit_latency.buckets[0] = 1;
  metrics.commit_latency.buckets[10] = 5;
  metrics.commit_latency.buckets[25] = 1;
  const std::string text = Counters(metrics);
  EXPECT_THAT(text, HasSubstr("_bucket{le=\"0.000512\"} 1\nberth_commit_duration_seconds_bucket{le=\"0.001024\"} 6\n"));
  EXPECT_THAT(text, EndsWith("berth_commit_duration_seconds_bucket{le=\"16.777216\"} 6\n"
                             "berth_commit_duration_seconds_bucket{le=\"+Inf\"} 7\n"
                             "berth_commit_duration_seconds_sum 40.250000\n"
                             "berth_commit_duration_seconds_count 7\n"));
}

}  // namespace
}  // namespace berth::metrics
