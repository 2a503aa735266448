#pragma once

#include <gmock/gmock.h>

#include <string>

#include "berth/scheduler.h"
#include "schema/base/text.h"
#include "tests/scenarios/host/looking.h"
#include "tests/scenarios/host/stores.h"

namespace berth::test {

using Code = absl::StatusCode;

inline std::string NodeManifest(const std::string& name, int pods = 1000) {
  return Cat("{apiVersion: v1, kind: Node, metadata: {name: ", name, "}, status: {allocatable: {pods: ", pods, "}}}");
}

inline std::string PodManifest(const std::string& name, const std::string& metadata = "",
                               const std::string& spec = "") {
  return Cat("{apiVersion: v1, kind: Pod, metadata: {name: ", name, ", ", metadata,
             "}, spec: {containers: [{name: c, image: app}], ", spec, "}}");
}

inline ObjectRef PodNamed(const std::string& name) { return {"Pod", "default", name}; }

inline std::unique_ptr<Scheduler> WithOneNode(Options options = {}) {
  options.mode = OpenMode::kInMemory;
  std::unique_ptr<Scheduler> scheduler = Must(Scheduler::Open(std::move(options)));
  Must(scheduler->Apply(NodeManifest("n1")));
  return scheduler;
}

}  // namespace berth::test
