#include "tools/kube/run.h"

#include <malloc.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <fstream>
#include <new>
#include <random>
#include <thread>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/http/client.h"
#include "tools/kube/api/client.h"
#include "tools/kube/endpoints.h"
#include "tools/kube/leader/binder.h"
#include "tools/kube/leader/lease.h"
#include "tools/kube/leader/term.h"
#include "tools/kube/shadow.h"
#include "tools/kube/snapshot.h"

namespace berth::kube {
namespace {

using Mode = RunOptions::Mode;

constexpr const char* kHostName = "berth kube";

[[noreturn]] void ExitSaying(const char* cause) {
  // Several threads may get here at once, and one says it.
  flockfile(stderr);
  std::fputs("error: ", stderr);
  std::fputs(cause, stderr);
  std::fputs("\n", stderr);
  std::_Exit(EXIT_FAILURE);
}

// A thread that has lost an event cannot go on, and unwinding it would need memory. The store is made for sudden ends,
// and a restart with it takes the Lease back at once.
void ExitWhenAnyThreadFails() {
  std::set_new_handler([] { ExitSaying("out of memory"); });
  std::set_terminate([] {
    if (std::current_exception() == nullptr) std::abort();
    try {
      throw;
    } catch (const std::bad_alloc&) {
      ExitSaying("out of memory");
    } catch (const std::exception& exception) {
      ExitSaying(exception.what());
    }
  });
}

// Turns the first SIGTERM or SIGINT into a request to stop.
class StopSignal {
 public:
  StopSignal() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGTERM);
    sigaddset(&signals_, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
    thread_ = std::jthread([this] {
      int number = 0;
      sigwait(&signals_, &number);
      source_.request_stop();
    });
  }
  ~StopSignal() { pthread_kill(thread_.native_handle(), SIGINT); }

  std::stop_token token() const { return source_.get_token(); }

 private:
  sigset_t signals_{};
  std::stop_source source_;
  std::jthread thread_;
};

std::string NewIdentity() {
  char host[65] = {};
  gethostname(host, sizeof host - 1);
  std::random_device random;
  return Cat(std::string(host), "_", absl::Hex(std::uniform_int_distribution<uint64_t>()(random), absl::kZeroPad16));
}

// A restore or a repair begins a new epoch, and any other copy is another directory or on another machine.
std::string IdentityOfStore(const std::string& directory, const Scheduler& scheduler) {
  std::string boot;
  struct stat place = {};
  if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> boot) || stat(directory.c_str(), &place) != 0) {
    return NewIdentity();
  }
  return Cat(boot, " ", place.st_dev, ":", place.st_ino, " ", scheduler.info().epoch);
}

absl::StatusOr<Connection> FindConnection(const RunOptions& options, const Settings& settings) {
  const std::string& path = options.kubeconfig.empty() ? settings.kubeconfig : options.kubeconfig;
  if (!path.empty()) return ReadKubeconfig({path}, options.context);
  // A scheduler that writes is never pointed at a cluster unasked.
  if (options.mode != Mode::kSchedule) {
    if (const auto paths = UsersKubeconfigs(); !paths.empty()) return ReadKubeconfig(paths, options.context);
  }
  if (!options.context.empty()) return absl::InvalidArgumentError("--context needs --kubeconfig");
  return InClusterConnection();
}

// The cluster has its own admission and controllers.
Options BehindApiServer(Options options) {
  options.mode = OpenMode::kCreateIfMissing;
  // In another host's store, the first list would replace that host's objects with the cluster's.
  options.if_foreign = IfForeign::kRefuse;
  options.admission = options.workload_controllers = options.volume_controller = options.budget_controller = false;
  options.deprovision_effects = false;
  options.device_claims = true;
  // As for any long-running host, the time for which it was down does not count against a hold.
  options.boot_id.clear();
  options.connect_extender = WithoutBinds(std::move(options.connect_extender));
  return options;
}

// With `patient`, waits for a server that is down; but never for credentials that will not work.
absl::Status Greet(Context& context, bool patient, const std::stop_token& stop) {
  Pacer pacer;
  Client client(context.api, pacer, stop);
  for (Backoff backoff;;) {
    const Response response = client.Get("/api");
    if (response.ok() || stop.stop_requested()) return absl::OkStatus();
    const std::string fault = Cat(context.api.connection.server, ": ", response.Describe());
    if (response.bad_credentials || response.code == 401 || !patient) return absl::FailedPreconditionError(fault);
    context.log(LogLevel::kWarning, "waiting for " + fault);
    SleepUntil(Clock::now() + backoff.Next(), stop);
  }
}

absl::Status LeadWhileHolding(Context& context, Lease& lease, const Lease::Tenure& tenure,
                              const std::stop_token& stop) {
  std::stop_source end;
  const std::stop_callback forward(stop, [&] { end.request_stop(); });
  const std::jthread holder([&](const std::stop_token& done) {
    lease.Hold(done);
    end.request_stop();
  });
  return Lead(context, tenure, end.get_token());
}

absl::Status Campaign(Context& context, const std::stop_token& stop) {
  Lease lease(context);
  absl::Status status;
  while (status.ok()) {
    const std::optional<Lease::Tenure> tenure = lease.Acquire(stop);
    if (!tenure) break;
    context.log(LogLevel::kInfo, "leading as " + context.identity);
    status = LeadWhileHolding(context, lease, *tenure, stop);
    if (status.ok() && !stop.stop_requested()) context.log(LogLevel::kWarning, "lost the lease");
  }
  lease.Release();
  return status;
}

absl::Status Serve(const RunOptions& options, Settings settings, Connection connection, const std::stop_token& stop) {
  Options store = BehindApiServer(options.scheduler);
  store.host = kHostName;
  store.configuration = settings.configuration;
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Scheduler> scheduler, Scheduler::Open(std::move(store)));
  // A list would not do it: an object that has not changed is not read again.
  BERTH_RETURN_IF_ERROR(scheduler->Upgrade().status());
  Context context{{std::move(connection), options.mode == Mode::kShadow},
                  std::move(settings),
                  NewIdentity(),
                  IdentityOfStore(options.scheduler.directory, *scheduler),
                  *scheduler,
                  options.scheduler.log,
                  options.scheduler.connect_extender};
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Endpoints> endpoints, Endpoints::Serve(options.listen, context));
  BERTH_RETURN_IF_ERROR(Greet(context, true, stop));
  return options.mode == Mode::kShadow ? Shadow(context, stop) : Campaign(context, stop);
}

absl::Status TakeSnapshot(const Options& host, Connection connection, const std::stop_token& stop) {
  return MakeWhole(host.directory, [&](const std::string& directory) -> absl::Status {
    Options store = host;
    store.directory = directory;
    {
      // No controller may act on half of a cluster, and admission has been done.
      BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Scheduler> scheduler, Scheduler::Open(BehindApiServer(store)));
      Context context{{std::move(connection), true}, {}, {}, {}, *scheduler, host.log};
      BERTH_RETURN_IF_ERROR(Greet(context, false, stop));
      BERTH_RETURN_IF_ERROR(CopyCluster(context, stop));
    }
    // This stores the host's own settings, with which every dry run then works.
    return Scheduler::Open(std::move(store)).status();
  });
}

}  // namespace

absl::Status Run(const RunOptions& options) {
  ExitWhenAnyThreadFails();
#ifdef M_ARENA_MAX
  // Each of our many, mostly idle threads would otherwise keep free memory of its own.
  mallopt(M_ARENA_MAX, 2);
#endif
  const StopSignal stop;
  std::signal(SIGPIPE, SIG_IGN);
  BERTH_RETURN_IF_ERROR(http::CheckAvailable());
  BERTH_ASSIGN_OR_RETURN(Settings settings,
                         ReadSettings(options.scheduler.configuration.value_or(""),
                                      options.mode == Mode::kSchedule ? "berth" : "default-scheduler"));
  BERTH_ASSIGN_OR_RETURN(Connection connection, FindConnection(options, settings));
  if (options.mode == Mode::kSnapshot) return TakeSnapshot(options.scheduler, std::move(connection), stop.token());
  return Serve(options, std::move(settings), std::move(connection), stop.token());
}

}  // namespace berth::kube
