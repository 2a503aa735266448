// How the `berth` program talks to a running host: one line of JSON for each request, and one for each reply.
//
//   {"protocol": 1, "call": "drain", "arguments": ["n1", {"force": false, ...}]}
//   {"code": 0, "message": "", "result": {...}, "host": {...}}
//
// `code` is Abseil's status code, and `host` is a HostState. It is not a public interface.
#pragma once

#include <absl/status/statusor.h>
#include <sys/un.h>

#include <cstddef>
#include <string>
#include <utility>

#include "berth/scheduler.h"

namespace berth::operators {

// Raised whenever either side would misread the other.
inline constexpr int kProtocol = 1;
inline constexpr size_t kMaxRequestBytes = 16 << 20;
inline constexpr const char* kSocketFile = "berth.sock";

// What the calls that cannot fail would answer. It comes with every reply.
struct HostState {
  StoreInfo info;
  Metrics metrics;
  // The host's clocks.
  Time now;
  // It has plugins or extenders of its own, so that only it can say where a pod would go.
  bool has_plugins = false;
};

class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  int number() const { return number_; }
  bool is_open() const { return number_ >= 0; }

 private:
  int number_;
};

// The socket in an open directory. Its real path might be longer than the 107 bytes that an address can hold.
sockaddr_un AddressIn(const Descriptor& directory);
Descriptor OpenDirectory(const std::string& path);

absl::Status TooLarge();
// Says `doing`, and what errno holds.
absl::Status SystemError(absl::StatusCode code, std::string_view doing);

}  // namespace berth::operators
