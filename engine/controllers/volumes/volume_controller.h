// The life of claims and volumes: binding, provisioning, protecting and reclaiming, and keeping the promises made to
// assumed pods.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

// Without Options::volume_controller it only keeps promises, and leaves the rest to a cluster's own controller.
std::unique_ptr<Controller> MakeVolumeController(Wiring& wiring);

}  // namespace berth::controllers
