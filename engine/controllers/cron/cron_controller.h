// Makes the Jobs of CronJobs, and clears away the old ones.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::controllers {

// Null unless Options::workload_controllers.
std::unique_ptr<Controller> MakeCronController(Wiring& wiring);

}  // namespace berth::controllers
