// Gives PodDisruptionBudgets their status.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

// Null unless Options::budget_controller.
std::unique_ptr<Controller> MakeBudgetController(Wiring& wiring);

}  // namespace berth::controllers
