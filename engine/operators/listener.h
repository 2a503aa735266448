// The host's end of the socket. One thread serves all clients and waits for none of them, so a client that is slow or
// dead holds up neither the host nor another operator.
#pragma once

#include <unistd.h>

#include <chrono>
#include <functional>
#include <list>
#include <memory>
#include <string>

#include "engine/operators/protocol.h"

namespace berth::operators {

class Listener {
 public:
  // One for each client. It turns a request into its reply, both without their newline.
  class Conversation {
   public:
    virtual ~Conversation() = default;
    virtual std::string Answer(std::string_view request) = 0;
    virtual std::string Refuse(const absl::Status& cause) = 0;
  };
  using Greeter = std::function<std::unique_ptr<Conversation>()>;

  // The caller must hold the store's lock, since this replaces any socket that is there.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const std::string& directory, Greeter greeter);
  ~Listener();

  // Waits until a client can be served, and takes each that can one step further. False once it has been interrupted.
  bool ServeSome();
  // From any thread.
  void Interrupt() const;

 private:
  using Clock = std::chrono::steady_clock;

  struct Client {
    Descriptor socket;
    std::unique_ptr<Conversation> conversation;
    Clock::time_point last_heard;
    std::string input;
    // How much of `input` is known to have no newline.
    size_t searched = 0;
    std::string output;
    size_t sent = 0;
    // It is dropped once its output has gone.
    bool refused = false;
  };

  Listener() = default;
  void Accept();
  // Each returns false if the client is to be dropped.
  static bool Receive(Client& client);
  static bool Send(Client& client);

  // A forked child shares the descriptors and the socket's file, and must not end its parent's service with them.
  const pid_t process_ = getpid();
  Greeter greeter_;
  Descriptor directory_;
  Descriptor socket_;
  Descriptor interruption_;
  std::list<Client> clients_;
  // After a failure to accept, such as for want of descriptors, the socket stays readable and must be left for a while.
  Clock::time_point accept_from_;
};

}  // namespace berth::operators
