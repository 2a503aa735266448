// Whether one run of a container is ready. Each check is a child process, so that a slow one holds up nothing else.
#pragma once

#include "run.h"
#include "spec.h"

class Probe {
 public:
  // `ready` is what an earlier host last said.
  Probe(ProbeSpec spec, const Run& run, bool ready);
  ~Probe();

  bool Ready(Waits& waits);

 private:
  void Count(bool success);

  ProbeSpec spec_;
  Command command_;
  bool ready_;
  // Results in a row that contradict `ready_`.
  int64_t contrary_ = 0;
  Clock::time_point next_;
  // The check that is under way, and a descriptor that is readable once it has ended.
  pid_t child_ = 0;
  std::optional<Descriptor> end_;
};
