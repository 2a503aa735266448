// The gauges of the tree of queues.
#include <absl/strings/str_format.h>
#include <absl/strings/str_replace.h>

#include "schema/base/text.h"
#include "tools/metrics/prometheus.h"

namespace berth::metrics {
namespace {

using Resource = QueueStatus::Resource;

std::string Label(std::string_view name, std::string_view value) {
  return Cat(name, "=\"", absl::StrReplaceAll(ToAbsl(value), {{"\\", "\\\\"}, {"\"", "\\\""}, {"\n", "\\n"}}), "\"");
}

std::string LabelsOf(const QueueStatus& status) {
  const ObjectRef& queue = status.queue;
  return Cat(Label("kind", queue.kind), ",", Label("namespace", queue.namespace_name), ",", Label("queue", queue.name));
}

template <typename Member>
std::string AmountGauge(const std::vector<QueueStatus>& queues, std::string_view name, std::string_view help,
                        Member Resource::*member) {
  std::string text = Family(name, "gauge", Cat(help, " In cores for cpu, and else in bytes or devices."), {});
  for (const QueueStatus& queue : queues) {
    for (const auto& [resource, amounts] : queue.resources) {
      const std::optional<int64_t> amount = amounts.*member;
      if (!amount) continue;
      text +=
          Cat(name, "{", LabelsOf(queue), ",", Label("resource", resource), "} ",
              resource == "cpu" ? absl::StrFormat("%.15g", static_cast<double>(*amount) / 1000) : Cat(*amount), "\n");
    }
  }
  return text;
}

}  // namespace

std::string QueueGauges(const std::vector<QueueStatus>& queues) {
  if (queues.empty()) return {};
  std::vector<Sample> pods;
  for (const QueueStatus& queue : queues) {
    pods.push_back({LabelsOf(queue) + R"(,state="running")", static_cast<uint64_t>(queue.running_pods)});
    pods.push_back({LabelsOf(queue) + R"(,state="waiting")", static_cast<uint64_t>(queue.waiting_pods)});
  }
  return Cat(AmountGauge(queues, "berth_queue_guarantee", "A queue's nominal amount.", &Resource::nominal),
             AmountGauge(queues, "berth_queue_limit", "The most that a queue may use.", &Resource::limit),
             AmountGauge(queues, "berth_queue_share", "A queue's fair share.", &Resource::share),
             AmountGauge(queues, "berth_queue_used", "What a queue's placed pods ask for.", &Resource::used),
             AmountGauge(queues, "berth_queue_backlog", "What a queue's waiting pods ask for.", &Resource::backlog),
             Family("berth_queue_pods", "gauge", "A queue's pods.", pods));
}

}  // namespace berth::metrics
