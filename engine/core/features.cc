// Where a feature is registered. A new controller is a folder under engine/controllers, and a line here.
#include "engine/controllers/budgets/budget_controller.h"
#include "engine/controllers/cron/cron_controller.h"
#include "engine/controllers/devices/claim_controller.h"
#include "engine/controllers/nodes/failing_nodes.h"
#include "engine/controllers/quotas/quota_controller.h"
#include "engine/controllers/resize/resize_controller.h"
#include "engine/controllers/volumes/volume_controller.h"
#include "engine/controllers/workloads/workload_controller.h"
#include "engine/core/core.h"

namespace berth::core {
namespace {

// For a controller that the core has calls for.
template <typename Controller, typename... Arguments>
Controller* Add(controllers::Controllers& all, Arguments&... arguments) {
  return static_cast<Controller*>(all.emplace_back(std::make_unique<Controller>(arguments...)).get());
}

}  // namespace

// Controllers hear of each change in this order.
void Core::AddFeatures() {
  controllers_.push_back(controllers::MakeVolumeController(wiring_));
  controllers_.push_back(controllers::MakeClaimController(wiring_));
  controllers_.push_back(controllers::MakeQuotaController(wiring_, intake_));
  controllers_.push_back(controllers::MakeWorkloadController(wiring_));
  if (state_.settings().workload_controllers) {
    nodes_ = Add<controllers::NodeController>(controllers_, wiring_, visiting_);
    controllers_.push_back(controllers::MakeFailingNodeController(wiring_));
    moves_ = Add<controllers::MoveController>(controllers_, wiring_);
  }
  controllers_.push_back(controllers::MakeResizeController(wiring_));
  controllers_.push_back(controllers::MakeCronController(wiring_));
  controllers_.push_back(controllers::MakeBudgetController(wiring_));

  // After the rest, since it offers a gang's binds once the others have done their part.
  gangs_ = Add<controllers::GangController>(controllers_, wiring_, preemptor_, metrics_);
  const auto would_fail_again = [this](const cluster::Pod& pod) { return WouldFailAgain(pod); };
  queues_ = Add<queues::QueueController>(controllers_, wiring_, *gangs_, metrics_, would_fail_again);
  std::erase(controllers_, nullptr);
}

}  // namespace berth::core
