#include "tools/kube/endpoints.h"

#include <absl/strings/numbers.h>
#include <httplib.h>

#include <atomic>
#include <thread>

#include "schema/text.h"
#include "tools/metrics/prometheus.h"

namespace berth::kube {
namespace {

std::string MetricsText(const Context& context) {
  const auto counter = [](std::string_view name, std::string_view help, uint64_t value) {
    return metrics::Family(name, "counter", help, {metrics::Sample{.value = value}});
  };
  const Metrics engine = context.scheduler.metrics();
  return Cat(metrics::Gauges(engine), metrics::Counters(engine),
             metrics::Family("leader_election_master_status", "gauge", "1 while leading, 0 on standby.",
                             {{Cat("name=\"", context.settings.lease_name, "\""), context.leading()}}),
             counter("berth_kube_requests_total", "Requests to the API server.", context.requests),
             counter("berth_kube_failed_requests_total", "Requests unanswered, or answered with 401, 408, 429 or 5xx.",
                     context.failed_requests),
             counter("berth_kube_lists_total", "Full lists of a kind.", context.lists),
             counter("berth_kube_refused_objects_total", "Objects that could not be read.", context.refused_objects),
             counter("berth_kube_dropped_events_total", "Events that were not written.", context.dropped_events));
}

// A standby counts as ready, or a rolling update would wait for ever for the new pod to lead.
std::pair<int, const char*> Readiness(Phase phase) {
  switch (phase) {
    case Phase::kStandby:
      return {200, "standby\n"};
    case Phase::kLeading:
      return {200, "leading\n"};
    case Phase::kLoading:
      return {503, "loading\n"};
    case Phase::kConnecting:
      break;
  }
  return {503, "connecting\n"};
}

class HttpEndpoints : public Endpoints {
 public:
  explicit HttpEndpoints(const Context& context) {
    server_.Get("/healthz", [](const auto&, httplib::Response& answer) { answer.set_content("ok\n", "text/plain"); });
    server_.Get("/readyz", [&context](const auto&, httplib::Response& answer) {
      const auto [code, text] = Readiness(context.phase);
      answer.status = code;
      answer.set_content(text, "text/plain");
    });
    server_.Get("/metrics", [&context](const auto&, httplib::Response& answer) {
      answer.set_content(MetricsText(context), "text/plain; version=0.0.4; charset=utf-8");
    });
    server_.set_payload_max_length(0);
    // An idle connection would hold a thread, and delay stopping.
    server_.set_keep_alive_max_count(1);
    server_.set_keep_alive_timeout(1);
    // The library's default, SO_REUSEPORT, would let two processes share a port unnoticed.
    server_.set_socket_options([](int socket) {
      const int on = 1;
      setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
    });
  }

  ~HttpEndpoints() override {
    if (!thread_.joinable()) return;
    // stop() does nothing until the thread has begun to listen.
    while (!server_.is_running() && !ended_) std::this_thread::yield();
    server_.stop();
    thread_.join();
  }

  // The port, or -1.
  int Listen(const std::string& host, int port) {
    if (port == 0) {
      port = server_.bind_to_any_port(host.c_str());
    } else if (!server_.bind_to_port(host.c_str(), port)) {
      port = -1;
    }
    if (port < 0) return -1;
    thread_ = std::thread([this] {
      server_.listen_after_bind();
      ended_ = true;
    });
    return port;
  }

 private:
  httplib::Server server_;
  std::atomic<bool> ended_ = false;
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoints>> Endpoints::Serve(const std::string& address, const Context& context) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || colon == 0 || !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 ||
      port > 65535) {
    return absl::InvalidArgumentError(Cat("--listen: \"", address, "\" is not HOST:PORT"));
  }
  const std::string host = address.substr(0, colon);
  const bool bracketed = host.starts_with('[') && host.ends_with(']');
  auto endpoints = std::make_unique<HttpEndpoints>(context);
  port = endpoints->Listen(bracketed ? host.substr(1, host.size() - 2) : host, port);
  if (port < 0) {
    return absl::UnavailableError(Cat("cannot listen on ", address, "; if it is in use, give another with --listen"));
  }
  context.log(LogLevel::kInfo, Cat("serving /healthz, /readyz and /metrics on ", host, ":", port));
  return endpoints;
}

}  // namespace berth::kube
