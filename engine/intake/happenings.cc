#include "engine/intake/happenings.h"

#include <absl/strings/str_join.h>

#include "schema/node_troubles.h"

namespace berth::intake {
namespace {

std::optional<Happening> WhatNodeUpdateDoes(const fb::Node& old, const fb::NodeT& node) {
  if ((old.troubles() & ~node.troubles & schema::kFenced) != 0) return Happening{"unfenced"};
  const bool cordoned = node.unschedulable.value_or(false);
  if (cordoned == old.unschedulable().value_or(false)) return std::nullopt;
  return Happening{cordoned ? "cordoned" : "uncordoned"};
}

std::optional<Happening> WhatWorkloadUpdateDoes(const fb::Workload& old, const fb::WorkloadT& workload) {
  std::vector<std::string> changes;
  if (View(old.template_json()) != workload.template_json) {
    std::vector<std::string_view> images;
    for (const auto& container : workload.pod_template->spec->containers) images.push_back(container->image);
    changes.push_back(
        Cat("a new template, with ",
            absl::StrJoin(images, " and ", [](std::string* out, std::string_view image) { *out += image; })));
  }
  if (old.replicas().value_or(1) != workload.replicas.value_or(1))
    changes.push_back(Cat("from ", old.replicas().value_or(1), " to ", workload.replicas.value_or(1), " replicas"));
  if (old.paused() != workload.paused) changes.emplace_back(workload.paused ? "paused" : "resumed");
  if (old.suspend() != workload.suspend) changes.emplace_back(workload.suspend ? "suspended" : "resumed");
  return changes.empty() ? std::nullopt : std::optional(Happening{"updated", absl::StrJoin(changes, "; ")});
}

// "main: OOMKilled, exit 137".
std::string HowItEnded(const fb::ContainerStatus& container) {
  std::vector<std::string> parts;
  if (!View(container.reason()).empty()) parts.emplace_back(View(container.reason()));
  if (const auto code = container.exit_code() ? container.exit_code() : container.last_exit_code())
    parts.push_back(Cat("exit ", *code));
  if (container.restarts() > 0) parts.push_back(Cat("restart ", container.restarts()));
  return Cat(View(container.name()), ": ", absl::StrJoin(parts, ", "));
}

// Whether the container has restarted, or ended badly, since `before`.
bool HasNews(const fb::ContainerStatus& container, const cluster::Trouble& before) {
  const fb::ContainerStatus* old = &OrEmpty<fb::ContainerStatus>(nullptr);
  for (const fb::ContainerStatus* known : Each(before->containers())) {
    if (View(known->name()) == View(container.name())) old = known;
  }
  return container.restarts() > old->restarts() || (container.exit_code().value_or(0) != 0 && !old->exit_code());
}

}  // namespace

std::optional<Happening> WhatUpdateDoes(const StoredObject* old, const fb::ObjectT& object) {
  if (const fb::NodeT* node = object.body.AsNode())
    return old != nullptr ? WhatNodeUpdateDoes(old->body<fb::Node>(), *node) : std::nullopt;
  if (old == nullptr) return Happening{"created"};
  if (const fb::WorkloadT* workload = object.body.AsWorkload())
    return WhatWorkloadUpdateDoes(old->body<fb::Workload>(), *workload);
  return (*old)->digest() != object.digest ? std::optional(Happening{"updated"}) : std::nullopt;
}

std::optional<Happening> WhatReportSays(const cluster::PodRecord& before, const cluster::PodRecord& after) {
  const bool failed = after.phase == fb::PodPhase::Failed;
  const bool ends = after.phase != before.phase && (failed || after.phase == fb::PodPhase::Succeeded);
  std::vector<std::string> details;
  bool restarted = false;
  if (ends && after.trouble->reason() != nullptr) details.emplace_back(View(after.trouble->reason()));
  for (const fb::ContainerStatus* container : Each(after.trouble->containers())) {
    if (!HasNews(*container, before.trouble) && !(ends && container->exit_code().value_or(0) != 0)) continue;
    details.push_back(HowItEnded(*container));
    restarted |= !container->exit_code();
  }
  if (!ends && details.empty())
    return after.unready && !before.unready ? std::optional(Happening{"unready", std::string(after.message.text())})
                                            : std::nullopt;
  if (after.message) details.emplace_back(after.message.text());
  const std::string_view event = ends ? failed ? "failed" : "succeeded" : restarted ? "restarted" : "exited";
  return Happening{event, absl::StrJoin(details, "; ")};
}

}  // namespace berth::intake
