// Which proxy leads to a server, by the rules of Go and so of kubectl. libcurl's own differ.
#pragma once

#include <string>
#include <string_view>

namespace berth::kube {

// For libcurl; empty for none. A kubeconfig's `proxy_url` always counts. Without one, $HTTPS_PROXY or $HTTP_PROXY does,
// unless the server is on loopback or $NO_PROXY names it.
std::string ProxyFor(std::string_view server_url, std::string_view proxy_url);

}  // namespace berth::kube
