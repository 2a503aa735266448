#include "engine/operators/protocol.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "schema/base/text.h"

namespace berth::operators {

Descriptor::~Descriptor() {
  if (is_open()) close(number_);
}

sockaddr_un AddressIn(const Descriptor& directory) {
  sockaddr_un address{.sun_family = AF_UNIX};
  Cat("/proc/self/fd/", directory.number(), "/", kSocketFile).copy(address.sun_path, sizeof address.sun_path - 1);
  return address;
}

Descriptor OpenDirectory(const std::string& path) {
  return Descriptor(open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

absl::Status TooLarge() {
  return absl::InvalidArgumentError(Cat("a running host takes at most ", kMaxRequestBytes >> 20,
                                        " MiB in one request; give it the objects in parts, or stop it first"));
}

absl::Status SystemError(absl::StatusCode code, std::string_view doing) {
  const std::string cause = std::generic_category().message(errno);
  return absl::Status(code, Cat(doing, ": ", cause));
}

}  // namespace berth::operators
