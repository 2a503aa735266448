// ResourceQuotas: refuses what would exceed one, gives each its status, and has refused workloads try again.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

// Null behind an API server, which enforces them itself. It must hear of changes before the controllers that make pods.
std::unique_ptr<Controller> MakeQuotaController(Wiring& wiring, intake::Intake& intake);

}  // namespace berth::controllers
