// Built against release 0.1.0, and no part of this build: README.md says how.
#include <iostream>

#include "story.h"

namespace berth::test {
namespace {

void MakeStore() {
  const std::unique_ptr<Scheduler> scheduler =
      Must(Scheduler::Open(ReleasedOptions("store", OpenMode::kCreateIfMissing)));
  Must(scheduler->Apply(TextOf("1-first.yaml")));
  Must(scheduler->Cordon("closed"));
  bool one_has_succeeded = false;
  for (const Effect& bind : Must(scheduler->Step()).effects) {
    Must(scheduler->Settle(bind.id, bind.pod.name == "pair-2" ? Outcome::kSent : Outcome::kDone));
    if (bind.pod.name.starts_with("sum-") && !std::exchange(one_has_succeeded, true)) {
      Must(scheduler->SetPhase(bind.pod, bind.uid, PodPhase::kSucceeded));
    }
  }
  Must(scheduler->Apply(TextOf("2-second.yaml")));
  Must(scheduler->Step());
  Must(scheduler->Apply(TextOf("3-third.yaml") + TextOf("4-refused-today.yaml")));
  Must(scheduler->Step());
}

}  // namespace
}  // namespace berth::test

// Without an argument it makes ./store. With one it finishes that store, and prints the outcome.
int main(int argc, char** argv) {
  using namespace berth::test;
  if (argc == 1) {
    MakeStore();
  } else {
    std::cout << Finish(*Must(berth::Scheduler::Open(ReleasedOptions(argv[1]))), ".");
  }
}
