#include "tools/kube/run.h"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/http/client.h"
#include "tools/kube/api/client.h"
#include "tools/kube/endpoints.h"
#include "tools/kube/lease.h"
#include "tools/kube/term.h"

namespace berth::kube {
namespace {

constexpr const char* kHostName = "berth kube";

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

absl::StatusOr<Connection> FindConnection(const RunOptions& options, const Settings& settings) {
  const std::string& path = options.kubeconfig.empty() ? settings.kubeconfig : options.kubeconfig;
  if (!path.empty()) return ReadKubeconfig(path, options.context);
  if (!options.context.empty()) return absl::InvalidArgumentError("--context needs --kubeconfig");
  return InClusterConnection();
}

absl::StatusOr<std::unique_ptr<Scheduler>> OpenStore(Options options, const Settings& settings) {
  options.mode = OpenMode::kCreateIfMissing;
  options.host = kHostName;
  // In another host's store, the first list would replace that host's objects with the cluster's.
  options.if_foreign = IfForeign::kRefuse;
  options.configuration = settings.configuration;
  options.admission = options.workload_controllers = options.volume_controller = options.budget_controller = false;
  options.deprovision_effects = false;
  // As for any long-running host, the time for which it was down does not count against a hold.
  options.boot_id.clear();
  return Scheduler::Open(std::move(options));
}

// Waits for a server that is down, but not for credentials that will never work.
absl::Status Greet(Context& context, const std::stop_token& stop) {
  Pacer pacer;
  Client client(context.api, pacer, stop);
  for (Backoff backoff;;) {
    const Response response = client.Get("/api");
    if (response.ok() || stop.stop_requested()) return absl::OkStatus();
    const std::string fault = Cat(context.api.connection.server, ": ", response.Describe());
    if (response.bad_certificate || response.code == 401) return absl::FailedPreconditionError(fault);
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

}  // namespace

absl::Status Run(RunOptions options) {
  const StopSignal stop;
  std::signal(SIGPIPE, SIG_IGN);
  BERTH_RETURN_IF_ERROR(http::CheckAvailable());
  BERTH_ASSIGN_OR_RETURN(Settings settings, ReadSettings(options.scheduler.configuration.value_or("")));
  BERTH_ASSIGN_OR_RETURN(Connection connection, FindConnection(options, settings));
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Scheduler> scheduler, OpenStore(options.scheduler, settings));
  Context context{
      {std::move(connection)}, std::move(settings), NewIdentity(), *scheduler, std::move(options.scheduler.log)};
  BERTH_ASSIGN_OR_RETURN(const std::unique_ptr<Endpoints> endpoints, Endpoints::Serve(options.listen, context));
  BERTH_RETURN_IF_ERROR(Greet(context, stop.token()));
  return Campaign(context, stop.token());
}

}  // namespace berth::kube
