#include "tools/kube/endpoints.h"

#include <absl/strings/numbers.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <netinet/in.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <thread>

#include "schema/base/text.h"
#include "tools/metrics/prometheus.h"

namespace berth::kube {
namespace {

std::string MetricsText(const Context& context) {
  const auto counter = [](std::string_view name, std::string_view help, uint64_t value) {
    return metrics::Family(name, "counter", help, {metrics::Sample{.value = value}});
  };
  const Metrics engine = context.scheduler.metrics();
  const std::string shadow =
      !context.api.read_only
          ? ""
          : Cat(counter("berth_shadow_binds_total", "Binds by the cluster's own scheduler that berth has judged.",
                        context.shadowed_binds),
                counter("berth_shadow_feasible_total", "Those whose node berth found feasible.",
                        context.feasible_binds),
                counter("berth_shadow_best_total", "Those whose node berth found among the best.", context.best_binds));
  // Listing the queues takes the scheduler's lock, which an extender may hold for longer than a probe waits.
  std::vector<QueueStatus> queues;
  if (context.settings.extenders.empty()) queues = context.scheduler.ListQueueStatus().value_or(queues);
  return Cat(metrics::Gauges(engine), metrics::QueueGauges(queues), metrics::Counters(engine), shadow,
             metrics::Family("leader_election_master_status", "gauge", "1 while leading, 0 on standby.",
                             {{Cat("name=\"", context.settings.lease_name, "\""), context.leading()}}),
             counter("berth_kube_requests_total", "Requests to the API server.", context.api.requests),
             counter("berth_kube_failed_requests_total", "Requests unanswered, or answered with 401, 408, 429 or 5xx.",
                     context.api.failed_requests),
             counter("berth_kube_lists_total", "Full lists of a kind.", context.lists),
             counter("berth_kube_refused_objects_total", "Objects that could not be read.", context.refused_objects),
             metrics::Family("berth_kube_quarantined_nodes", "gauge", "Nodes that run a pod which could not be read.",
                             {metrics::Sample{.value = context.quarantined_nodes}}),
             counter("berth_kube_dropped_events_total", "Events that were not written.", context.dropped_events));
}

// A standby counts as ready, or a rolling update would wait for ever for the new pod to lead.
std::pair<int, const char*> Readiness(Phase phase) {
  switch (phase) {
    case Phase::kStandby:
      return {200, "standby\n"};
    case Phase::kLeading:
      return {200, "leading\n"};
    case Phase::kShadowing:
      return {200, "shadowing\n"};
    case Phase::kLoading:
      return {503, "loading\n"};
    case Phase::kConnecting:
      break;
  }
  return {503, "connecting\n"};
}

void Reply(evhttp_request* request, int code, const std::string& text, const char* type = "text/plain") {
  evhttp_add_header(evhttp_request_get_output_headers(request), "Content-Type", type);
  if (evhttp_request_get_command(request) == EVHTTP_REQ_GET) {
    evbuffer_add(evhttp_request_get_output_buffer(request), text.data(), text.size());
  }
  evhttp_send_reply(request, code, nullptr, nullptr);
}

int PortOf(int socket) {
  // The port lies at the same offset in both families.
  sockaddr_in6 address{};
  socklen_t size = sizeof address;
  return getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size) == 0 ? ntohs(address.sin6_port) : -1;
}

// Listens on every address of both families. -1 if it cannot, as on a machine without IPv6.
int DualStackSocket(int port) {
  const int listener = socket(AF_INET6, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
  if (listener < 0) return -1;
  const int no = 0;
  const int yes = 1;
  const sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(port)};
  if (setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &no, sizeof no) == 0 &&
      setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) == 0 &&
      bind(listener, reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
      listen(listener, SOMAXCONN) == 0) {
    return listener;
  }
  close(listener);
  return -1;
}

class HttpEndpoints : public Endpoints {
 public:
  explicit HttpEndpoints(const Context& context) : context_(context) {}

  ~HttpEndpoints() override {
    if (thread_.joinable()) {
      eventfd_write(stop_, 1);
      thread_.join();
    }
    close(stop_);
  }

  // The port, or -1.
  int Listen(const std::string& host, int port) {
    if (base_ == nullptr || http_ == nullptr || stop_ < 0) return -1;
    // As in Go, each way to say "any address" means both families.
    const bool any = host.empty() || host == "0.0.0.0" || host == "::";
    const int dual = any ? DualStackSocket(port) : -1;
    evhttp_bound_socket* socket =
        dual >= 0 ? evhttp_accept_socket_with_handle(http_.get(), dual)
                  : evhttp_bind_socket_with_handle(http_.get(), any ? "0.0.0.0" : host.c_str(), port);
    if (socket == nullptr) return -1;
    evhttp_set_allowed_methods(http_.get(), EVHTTP_REQ_GET | EVHTTP_REQ_HEAD);
    evhttp_set_max_headers_size(http_.get(), 64 << 10);
    evhttp_set_max_body_size(http_.get(), 0);
    evhttp_set_timeout(http_.get(), 30);
    evhttp_set_gencb(http_.get(), Answer, this);
    event_base_once(base_.get(), stop_, EV_READ, Break, base_.get(), nullptr);
    thread_ = std::thread(event_base_dispatch, base_.get());
    return PortOf(evhttp_bound_socket_get_fd(socket));
  }

 private:
  static void Break(int /*file*/, short /*events*/, void* base) {
    event_base_loopbreak(static_cast<event_base*>(base));
  }

  static void Answer(evhttp_request* request, void* self) {
    const Context& context = static_cast<HttpEndpoints*>(self)->context_;
    const std::string_view target = evhttp_request_get_uri(request);
    const std::string_view path = target.substr(0, target.find('?'));
    if (path == "/healthz") {
      Reply(request, 200, "ok\n");
    } else if (path == "/readyz") {
      const auto [code, text] = Readiness(context.phase);
      Reply(request, code, text);
    } else if (path == "/metrics") {
      Reply(request, 200, MetricsText(context), "text/plain; version=0.0.4; charset=utf-8");
    } else {
      Reply(request, 404, "try /healthz, /readyz or /metrics\n");
    }
  }

  const Context& context_;
  const int stop_ = eventfd(0, EFD_CLOEXEC);
  std::unique_ptr<event_base, void (*)(event_base*)> base_{event_base_new(), event_base_free};
  std::unique_ptr<evhttp, void (*)(evhttp*)> http_{evhttp_new(base_.get()), evhttp_free};
  std::thread thread_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Endpoints>> Endpoints::Serve(const std::string& address, const Context& context) {
  const size_t colon = address.rfind(':');
  int port = 0;
  if (colon == std::string::npos || !absl::SimpleAtoi(address.substr(colon + 1), &port) || port < 0 || port > 65535) {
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
