// Keeps the pods of workloads in existence: tells each keeper what has changed, and carries out its plan.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

// Null unless Options::workload_controllers.
std::unique_ptr<Controller> MakeWorkloadController(Wiring& wiring);

}  // namespace berth::controllers
