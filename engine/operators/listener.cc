#include "engine/operators/listener.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <new>

#include "schema/base/text.h"

namespace berth::operators {
namespace {

// Together with kMaxRequestBytes, these bound the memory that clients can take, and for how long.
constexpr size_t kMaxClients = 8;
constexpr std::chrono::minutes kLongestSilence(5);
constexpr std::chrono::milliseconds kAcceptPause(250);

bool IsTrusted(const Descriptor& socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  return getsockopt(socket.number(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
         (peer.uid == 0 || peer.uid == geteuid());
}

bool IsOnlyBusy() { return errno == EAGAIN || errno == EINTR; }

}  // namespace

absl::StatusOr<std::unique_ptr<Listener>> Listener::Open(const std::string& directory, Greeter greeter) {
  const std::string doing = Cat("serving operators at ", directory, "/", kSocketFile);
  std::unique_ptr<Listener> listener(new Listener());
  listener->greeter_ = std::move(greeter);
  listener->directory_ = OpenDirectory(directory);
  listener->socket_ = Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  listener->interruption_ = Descriptor(eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC));
  if (!listener->directory_.is_open() || !listener->socket_.is_open() || !listener->interruption_.is_open())
    return SystemError(absl::StatusCode::kInternal, doing);

  // A host that was killed has left its socket.
  unlinkat(listener->directory_.number(), kSocketFile, 0);
  const sockaddr_un address = AddressIn(listener->directory_);
  const int number = listener->socket_.number();
  // The file gets the mode that the socket has when it is bound, so it is never open to others.
  if (fchmod(number, S_IRUSR | S_IWUSR) != 0 ||
      bind(number, reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 || listen(number, SOMAXCONN) != 0)
    return SystemError(absl::StatusCode::kInternal, doing);
  return listener;
}

Listener::~Listener() {
  if (directory_.is_open() && process_ == getpid()) unlinkat(directory_.number(), kSocketFile, 0);
}

void Listener::Interrupt() const {
  if (process_ == getpid()) eventfd_write(interruption_.number(), 1);
}

bool Listener::ServeSome() {
  const Clock::time_point before = Clock::now();
  const bool accepting = before >= accept_from_;
  Clock::time_point until = accepting ? Clock::time_point::max() : accept_from_;
  std::array<pollfd, 2 + kMaxClients> watched = {
      {{interruption_.number(), POLLIN, 0}, {accepting ? socket_.number() : -1, POLLIN, 0}}};
  size_t count = 2;
  for (const Client& client : clients_) {
    watched.at(count++) = {client.socket.number(), static_cast<int16_t>(client.output.empty() ? POLLIN : POLLOUT), 0};
    until = std::min(until, client.last_heard + kLongestSilence);
  }
  const auto wait = std::chrono::ceil<std::chrono::milliseconds>(std::max(until, before) - before);
  poll(watched.data(), count, until == Clock::time_point::max() ? -1 : static_cast<int>(wait.count()));
  if (watched[0].revents != 0) return false;

  size_t index = 2;
  for (auto client = clients_.begin(); client != clients_.end();) {
    bool stays = Clock::now() < client->last_heard + kLongestSilence;
    if (watched.at(index++).revents != 0) {
      try {
        stays = client->output.empty() ? Receive(*client) : Send(*client);
      } catch (const std::bad_alloc&) {
        stays = false;
      }
      client->last_heard = Clock::now();
    }
    client = stays ? std::next(client) : clients_.erase(client);
  }
  if (watched[1].revents != 0) Accept();
  return true;
}

void Listener::Accept() {
  Descriptor accepted(accept4(socket_.number(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted.is_open()) {
    if (!IsOnlyBusy()) accept_from_ = Clock::now() + kAcceptPause;
    return;
  }
  if (!IsTrusted(accepted)) return;
  // Clients that hang must not shut out the operator who comes to see why.
  if (clients_.size() == kMaxClients) clients_.erase(std::ranges::min_element(clients_, {}, &Client::last_heard));
  clients_.push_back({std::move(accepted), greeter_(), Clock::now()});
}

bool Listener::Receive(Client& client) {
  std::array<char, 16384> buffer;
  const ssize_t size = recv(client.socket.number(), buffer.data(), buffer.size(), 0);
  // A request that its client did not finish is dropped with it, and has no effect.
  if (size <= 0) return size < 0 && IsOnlyBusy();
  client.input.append(buffer.data(), size);
  const size_t end = client.input.find('\n', std::exchange(client.searched, client.input.size()));
  if (std::min(end, client.input.size()) > kMaxRequestBytes) {
    client.output = client.conversation->Refuse(TooLarge());
    client.refused = true;
  } else if (end == std::string::npos) {
    return true;
  } else if (end + 1 < client.input.size()) {
    client.output = client.conversation->Refuse(absl::InvalidArgumentError("a request must wait for the last reply"));
    client.refused = true;
  } else {
    client.output = client.conversation->Answer(std::string_view(client.input).substr(0, end));
  }
  client.output += '\n';
  std::string().swap(client.input);
  client.searched = 0;
  return Send(client);
}

bool Listener::Send(Client& client) {
  const ssize_t size =
      send(client.socket.number(), &client.output[client.sent], client.output.size() - client.sent, MSG_NOSIGNAL);
  if (size < 0) return IsOnlyBusy();
  client.sent += size;
  if (client.sent < client.output.size()) return true;
  std::string().swap(client.output);
  client.sent = 0;
  return !client.refused;
}

}  // namespace berth::operators
