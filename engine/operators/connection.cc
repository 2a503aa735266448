#include "engine/operators/connection.h"

#include <sys/socket.h>
#include <sys/time.h>

#include <array>
#include <cerrno>

#include "engine/operators/wire.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::operators {
namespace {

// For the host's first word. After that, a call takes as long as it takes.
constexpr int kGreetingSeconds = 30;

// Zero: none.
void SetTimeout(const Descriptor& socket, int seconds) {
  const timeval limit{.tv_sec = seconds};
  for (const int direction : {SO_SNDTIMEO, SO_RCVTIMEO})
    setsockopt(socket.number(), SOL_SOCKET, direction, &limit, sizeof limit);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& directory) {
  const std::string doing = Cat("reaching the host at ", directory, "/", kSocketFile);
  const Descriptor folder = OpenDirectory(directory);
  if (!folder.is_open()) return SystemError(absl::StatusCode::kNotFound, doing);
  Descriptor ours(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  SetTimeout(ours, kGreetingSeconds);
  const sockaddr_un address = AddressIn(folder);
  if (!ours.is_open() || connect(ours.number(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    const bool nobody = errno == ENOENT || errno == ECONNREFUSED;
    return SystemError(nobody ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable, doing);
  }
  std::unique_ptr<Connection> connection(new Connection(std::move(ours)));
  const absl::Status greeted = connection->Call("hello", schema::Json::Array()).status();
  if (absl::IsUnknown(greeted)) {
    return absl::UnavailableError(Cat(doing, ": it did not answer within ", kGreetingSeconds,
                                      " seconds, or it serves another user; nothing was changed"));
  }
  BERTH_RETURN_IF_ERROR(greeted);
  SetTimeout(connection->socket_, 0);
  return connection;
}

absl::StatusOr<std::string> Connection::Exchange(std::string_view request) const {
  const auto lost = [] {
    return absl::UnknownError(
        "the host went away before it answered. The change was made wholly or not at all; look "
        "before you repeat it");
  };
  while (!request.empty()) {
    const ssize_t size = send(socket_.number(), request.data(), request.size(), MSG_NOSIGNAL);
    if (size < 0 && errno != EINTR) return lost();
    if (size > 0) request.remove_prefix(size);
  }
  std::string reply;
  for (std::array<char, 16384> buffer; !reply.ends_with('\n');) {
    const ssize_t size = recv(socket_.number(), buffer.data(), buffer.size(), 0);
    if (size == 0 || (size < 0 && errno != EINTR)) return lost();
    if (size > 0) reply.append(buffer.data(), size);
  }
  return reply;
}

absl::StatusOr<schema::Json> Connection::Call(std::string_view name, schema::Json arguments) {
  schema::Json request = schema::Json::Object({{"protocol", kProtocol}, {"call", name}});
  request["arguments"] = std::move(arguments);
  const std::string line = request.ToJson();
  if (line.size() > kMaxRequestBytes) return TooLarge();
  BERTH_ASSIGN_OR_RETURN(const std::string text, Exchange(line + "\n"));
  BERTH_ASSIGN_OR_RETURN(schema::Json reply, schema::Json::Parse(text));
  if (const int64_t code = reply.At("code").AsInt(-1); code != 0)
    return absl::Status(static_cast<absl::StatusCode>(code), reply.At("message").text());
  BERTH_RETURN_IF_ERROR(Decode(reply.At("host"), host_));
  return std::move(reply["result"]);
}

}  // namespace berth::operators
