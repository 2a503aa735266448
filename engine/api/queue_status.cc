// The JSON of a queue's status.
#include "berth/reports.h"
#include "schema/json/json.h"

namespace berth {

std::string ToJson(const QueueStatus& status) {
  using schema::Json;
  const auto or_null = [](std::optional<int64_t> amount) { return amount ? Json(*amount) : Json(); };
  Json json = Json::Object({{"kind", status.queue.kind}, {"name", status.queue.name}});
  if (!status.queue.namespace_name.empty()) json["namespace"] = status.queue.namespace_name;
  if (!status.parent.name.empty()) json["parent"] = status.parent.name;
  json["resources"] = Json::Object();
  for (const auto& [name, resource] : status.resources) {
    json["resources"][name] = Json::Object({{"reserved", resource.reserved},
                                            {"nominal", or_null(resource.nominal)},
                                            {"limit", or_null(resource.limit)},
                                            {"weight", resource.weight},
                                            {"share", resource.share},
                                            {"used", resource.used},
                                            {"backlog", resource.backlog}});
  }
  json["runningPods"] = status.running_pods;
  json["waitingPods"] = status.waiting_pods;
  json["runningWorkloads"] = status.running_workloads;
  json["waitingWorkloads"] = status.waiting_workloads;
  if (!status.message.empty()) json["message"] = status.message;
  return json.ToJson();
}

}  // namespace berth
