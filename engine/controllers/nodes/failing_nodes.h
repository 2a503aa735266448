// Makes a node on which a workload's pods keep failing the last choice for that workload's pods, for a while. A box
// with a bad disk is empty, and so would otherwise score best each time.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

std::unique_ptr<Controller> MakeFailingNodeController(Wiring& wiring);

}  // namespace berth::controllers
