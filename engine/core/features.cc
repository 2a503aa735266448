// Where a feature is registered. A new controller is a folder under engine/controllers, and a line here.
#include "engine/controllers/budgets/budget_controller.h"
#include "engine/controllers/cron/cron_controller.h"
#include "engine/controllers/volumes/volume_controller.h"
#include "engine/controllers/workloads/workload_controller.h"
#include "engine/core/core.h"

namespace berth::core {

// Controllers hear of each change in this order.
void Core::AddFeatures() {
  controllers_.push_back(controllers::MakeVolumeController(wiring_));
  controllers_.push_back(controllers::MakeWorkloadController(wiring_));
  controllers_.push_back(controllers::MakeCronController(wiring_));
  controllers_.push_back(controllers::MakeBudgetController(wiring_));

  // Last, since it offers a gang's binds once the others have done their part.
  auto gangs = std::make_unique<controllers::GangController>(wiring_, preemptor_, metrics_);
  gangs_ = gangs.get();
  controllers_.push_back(std::move(gangs));
  std::erase(controllers_, nullptr);
}

}  // namespace berth::core
