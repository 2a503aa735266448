// Built against release 0.1.0, and no part of this build: README.md says how.
#include "../release-0.1/story.h"

int main() {
  using namespace berth;
  using namespace berth::test;
  const std::unique_ptr<Scheduler> scheduler =
      Must(Scheduler::Open(ReleasedOptions("store", OpenMode::kCreateIfMissing)));
  Must(scheduler->Apply(TextOf("1-first.yaml")));
  for (bool moving = true; moving;) {
    const std::vector<Effect> binds = Must(scheduler->Step()).effects;
    for (const Effect& bind : binds) Must(scheduler->Settle(bind.id, Outcome::kDone));
    moving = !binds.empty();
  }
  Must(scheduler->Apply(TextOf("2-second.yaml")));
  Must(scheduler->Step());
}
