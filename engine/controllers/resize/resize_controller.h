// The kubelet's part in resizing a pod in place: it grants a resize when the node has room, and asks the host for it.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

// Null unless Options::resize_effects.
std::unique_ptr<Controller> MakeResizeController(Wiring& wiring);

}  // namespace berth::controllers
