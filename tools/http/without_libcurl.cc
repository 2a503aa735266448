// For BERTH_WITH_HTTP=OFF. Each request fails, and not the Open, so that a store with extenders can still be inspected.

#include "tools/http/client.h"

#if !BERTH_WITH_HTTP

namespace berth::http {

class Client::Connection {};

Client::Client(Settings settings) : settings_(std::move(settings)) {}
Client::~Client() = default;

Reply Client::Send(const Request& /*request*/, const std::stop_token& /*stop*/) { return {.status = CheckAvailable()}; }

absl::Status CheckAvailable() { return absl::UnimplementedError("this berth was built with BERTH_WITH_HTTP=OFF"); }

}  // namespace berth::http

#endif
