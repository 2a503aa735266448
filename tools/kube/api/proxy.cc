#include "tools/kube/api/proxy.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>

#include <array>
#include <cstdlib>
#include <optional>

#include "schema/base/text.h"

namespace berth::kube {
namespace {

// An IPv4 address is held as ::ffff:a.b.c.d.
using Address = std::array<unsigned char, 16>;

struct HostAndPort {
  std::string host;
  std::string port;
};

std::string VariableInEitherCase(const char* name) {
  for (const std::string& spelling : {std::string(name), absl::AsciiStrToLower(name)}) {
    if (const char* value = std::getenv(spelling.c_str()); value != nullptr && *value != 0) return value;
  }
  return {};
}

std::optional<Address> ParseAddress(const std::string& text) {
  Address address{};
  const std::string as_ipv6 = text.find(':') == std::string::npos ? "::ffff:" + text : text;
  return inet_pton(AF_INET6, as_ipv6.c_str(), address.data()) == 1 ? std::optional(address) : std::nullopt;
}

HostAndPort SplitPort(const std::string& text) {
  const size_t colon = text.rfind(':');
  const bool has_port = colon != std::string::npos && !text.ends_with(']') && !ParseAddress(text);
  const std::string host = has_port ? text.substr(0, colon) : text;
  return {host.starts_with('[') ? host.substr(1, host.size() - 2) : host, has_port ? text.substr(colon + 1) : ""};
}

bool IsInNetwork(const Address& address, const std::string& cidr) {
  const size_t slash = cidr.find('/');
  const std::optional<Address> network = ParseAddress(cidr.substr(0, slash));
  unsigned bits = 0;
  if (!network || !absl::SimpleAtoi(cidr.substr(slash + 1), &bits) || bits > 128) return false;
  if (cidr.find(':') == std::string::npos) bits += 96;
  for (unsigned bit = 0; bit < bits; ++bit) {
    if (bit >= 128 || ((address[bit / 8] ^ (*network)[bit / 8]) & (0x80 >> bit % 8)) != 0) return false;
  }
  return true;
}

// `entry` is one of $NO_PROXY's.
bool Exempts(const std::string& entry, const HostAndPort& server) {
  const std::optional<Address> address = ParseAddress(server.host);
  if (entry == "*") return true;
  if (entry.find('/') != std::string::npos) return address && IsInNetwork(*address, entry);
  HostAndPort named = SplitPort(entry);
  if (named.host.empty() || (!named.port.empty() && named.port != server.port)) return false;
  if (address) return address == ParseAddress(named.host);
  if (named.host.starts_with("*.")) named.host.erase(0, 1);
  if (named.host.starts_with('.')) return server.host.ends_with(named.host);
  return server.host == named.host || server.host.ends_with("." + named.host);
}

std::string ProxyFromEnvironment(std::string_view url) {
  const bool secure = url.starts_with("https://");
  url.remove_prefix(url.find("://") + 3);
  HostAndPort server = SplitPort(absl::AsciiStrToLower(ToAbsl(url.substr(0, url.find('/')))));
  if (server.port.empty()) server.port = secure ? "443" : "80";
  const std::string exempt = "localhost,127.0.0.0/8,::1," + absl::AsciiStrToLower(VariableInEitherCase("NO_PROXY"));
  for (const absl::string_view entry : absl::StrSplit(exempt, ',')) {
    if (Exempts(std::string(absl::StripAsciiWhitespace(entry)), server)) return {};
  }
  return VariableInEitherCase(secure ? "HTTPS_PROXY" : "HTTP_PROXY");
}

}  // namespace

std::string ProxyFor(std::string_view server_url, std::string_view proxy_url) {
  std::string proxy = proxy_url.empty() ? ProxyFromEnvironment(server_url) : std::string(proxy_url);
  // The server's name may mean nothing on this side of the proxy.
  if (proxy.starts_with("socks5://")) proxy.replace(0, 6, "socks5h");
  return proxy;
}

}  // namespace berth::kube
