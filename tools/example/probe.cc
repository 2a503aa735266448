#include "probe.h"

#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>

#include "runtime.h"

Probe::Probe(ProbeSpec spec, const Run& run, bool ready)
    : spec_(std::move(spec)),
      command_(spec_.in_container ? Runtime::Exec(run.folder(), spec_.argv) : Command{spec_.argv}),
      ready_(ready),
      // A container is given a moment to be there at all.
      next_(run.start_time() + std::max<Clock::duration>(spec_.initial_delay, std::chrono::milliseconds(250))) {
  command_.argv.insert(command_.argv.begin(), {"timeout", "--kill-after=1", std::to_string(spec_.timeout.count())});
}

Probe::~Probe() {
  if (!end_) return;
  killpg(child_, SIGKILL);
  Reap(child_);
}

void Probe::Count(bool success) {
  contrary_ = success == ready_ ? 0 : contrary_ + 1;
  if (contrary_ < (success ? spec_.success_threshold : spec_.failure_threshold)) return;
  ready_ = success;
  contrary_ = 0;
}

bool Probe::Ready(Waits& waits) {
  if (int status = 0; end_ && waitpid(child_, &status, WNOHANG) == child_) {
    end_.reset();
    Count(status == 0);
  }
  if (!end_ && waits.Reached(next_)) {
    next_ = Clock::now() + spec_.period;
    if (const absl::StatusOr<pid_t> child = Spawn(command_); child.ok()) {
      child_ = *child;
      end_.emplace(Check(syscall(SYS_pidfd_open, child_, 0), "pidfd_open"));
    } else {
      Count(false);
      waits.Until(next_);
    }
  }
  if (end_) waits.UntilReadable(end_->get());
  return ready_;
}
