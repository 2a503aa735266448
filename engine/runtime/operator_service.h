// What a running host does for the `berth` program, on a thread of its own. tools/target has the program's side.
#pragma once

#include <memory>

#include "engine/operators/listener.h"
#include "engine/runtime/loop.h"

namespace berth {

class OperatorService {
 public:
  // `options` are those that the scheduler was opened with. Both must outlive the service.
  static absl::StatusOr<std::unique_ptr<OperatorService>> Start(Scheduler& scheduler, const Options& options);

 private:
  std::unique_ptr<operators::Listener> listener_;
  Loop loop_{[this] { listener_->Interrupt(); }};
};

}  // namespace berth
