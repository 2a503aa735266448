// What Kubernetes' resource claim controller does: makes claims from templates, keeps each claim's reservedFor, and
// deallocates a claim when its last pod has gone. It also keeps the promises of devices, and evicts for their taints.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

std::unique_ptr<Controller> MakeClaimController(Wiring& wiring);

}  // namespace berth::controllers
