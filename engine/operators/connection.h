// The program's end of the socket.
#pragma once

#include <memory>
#include <string>

#include "engine/operators/protocol.h"
#include "schema/json/json.h"

namespace berth::operators {

class Connection {
 public:
  // NotFound: no host listens in that directory.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& directory);

  // Gives the call's result, or its error. It is never tried twice: the first try may have been committed.
  absl::StatusOr<schema::Json> Call(std::string_view name, schema::Json arguments);

  // As of the last reply.
  const HostState& host() const { return host_; }

 private:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}
  absl::StatusOr<std::string> Exchange(std::string_view request) const;

  Descriptor socket_;
  HostState host_;
};

}  // namespace berth::operators
