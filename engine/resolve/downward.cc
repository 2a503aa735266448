#include "engine/resolve/downward.h"

#include <absl/strings/str_join.h>

#include "schema/base/scalars.h"

namespace berth::resolve {
namespace {

// As Go's %q, by which the kubelet writes a value, but with all characters beyond ASCII taken for printable.
std::string GoQuoted(std::string_view text) {
  constexpr std::string_view kEscaped = "\a\b\f\n\r\t\v\"\\";
  constexpr std::string_view kLetters = "abfnrtv\"\\";
  std::string quoted = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (const size_t index = kEscaped.find(c); index != std::string_view::npos) {
      quoted += {'\\', kLetters[index]};
    } else if (byte < 0x20 || byte == 0x7f) {
      quoted += Cat("\\x", absl::Hex(byte, absl::kZeroPad2));
    } else {
      quoted += c;
    }
  }
  return quoted + '"';
}

std::string AsLines(const Json& mapping) {
  Values sorted;
  for (const auto& [key, value] : mapping.members()) sorted[key] = GoQuoted(value.text());
  return absl::StrJoin(sorted, "\n", absl::PairFormatter("="));
}

std::vector<std::string> AddressesIn(const Json& status, std::string_view one, std::string_view all) {
  std::vector<std::string> addresses;
  for (const Json& entry : status.At(all).items()) addresses.push_back(entry.At("ip").text());
  if (addresses.empty() && !status.At(one).text().empty()) addresses.push_back(status.At(one).text());
  return addresses;
}

// The node's first address, and then its first of the other family. Internal ones come before external ones.
std::vector<std::string> HostAddresses(Sources& sources) {
  if (!sources.options().host_ips.empty()) return sources.options().host_ips;
  const auto is_v6 = [](const std::string& address) { return address.find(':') != std::string::npos; };
  const Json& node = sources.Read("Node", "", sources.pod().assigned_node().text());
  std::vector<std::string> addresses;
  for (const std::string_view type : {"InternalIP", "ExternalIP"}) {
    for (const Json& entry : node.At("status").At("addresses").items()) {
      const std::string& address = entry.At("address").text();
      if (entry.At("type").text() == type && std::ranges::count(addresses, is_v6(address), is_v6) == 0)
        addresses.push_back(address);
    }
  }
  return addresses.empty() ? AddressesIn(sources.manifest().At("status"), "hostIP", "hostIPs") : addresses;
}

std::vector<std::string> PodAddresses(Sources& sources) {
  if (!sources.options().pod_ips.empty()) return sources.options().pod_ips;
  if (sources.pod().shape->spec().host_network()) return HostAddresses(sources);
  return AddressesIn(sources.manifest().At("status"), "podIP", "podIPs");
}

std::string FieldOfPod(Sources& sources, std::string_view path) {
  const cluster::Pod& pod = sources.pod();
  if (path == "metadata.name") return std::string(pod.name());
  if (path == "metadata.namespace") return std::string(pod.namespace_name());
  if (path == "metadata.uid") return pod.uid;
  if (path == "spec.nodeName") return std::string(pod.assigned_node().text());
  if (path == "spec.serviceAccountName") {
    const Json& spec = sources.manifest().At("spec");
    for (const std::string_view field : {"serviceAccountName", "serviceAccount"}) {
      if (!spec.At(field).text().empty()) return spec.At(field).text();
    }
    return "default";
  }
  for (const std::string_view field : {"labels", "annotations"}) {
    const Json& mapping = sources.manifest().At("metadata").At(field);
    if (path == Cat("metadata.", field)) return AsLines(mapping);
    const std::string opening = Cat("metadata.", field, "['");
    if (path.starts_with(opening) && path.substr(opening.size()).ends_with("']"))
      return mapping.At(path.substr(opening.size(), path.size() - opening.size() - 2)).text();
  }
  const bool of_host = path == "status.hostIP" || path == "status.hostIPs";
  if (of_host || path == "status.podIP" || path == "status.podIPs") {
    const std::vector<std::string> addresses = of_host ? HostAddresses(sources) : PodAddresses(sources);
    return path.ends_with('s') || addresses.empty() ? absl::StrJoin(addresses, ",") : addresses.front();
  }
  sources.AddProblem(Cat("the downward API has no field \"", Abridged(path), "\""));
  return {};
}

int64_t AmountIn(const flatbuffers::Vector<flatbuffers::Offset<fb::Amount>>* amounts, std::string_view resource) {
  for (const fb::Amount* amount : Each(amounts)) {
    if (View(amount->name()) == resource) return amount->value();
  }
  return 0;
}

const fb::Container* ContainerNamed(const fb::PodSpec& spec, std::string_view name) {
  for (const auto* list : {spec.containers(), spec.init_containers()}) {
    for (const fb::Container* container : Each(list)) {
      if (View(container->name()) == name) return container;
    }
  }
  return nullptr;
}

// A container without a limit may use all that its pod may, or else all that its node has.
int64_t LimitOf(const cluster::Pod& pod, const cluster::NodeInfo* node, const fb::Container& container,
                std::string_view resource) {
  for (const fb::ResourceRequirements* resources : {container.resources(), pod.shape->spec().resources()}) {
    if (const int64_t limit = AmountIn(OrEmpty(resources).limits(), resource); limit != 0) return limit;
  }
  if (node == nullptr || resource.starts_with("hugepages-")) return 0;
  const fb::Node& spec = node->spec();
  return AmountIn(Each(spec.allocatable()).size() > 0 ? spec.allocatable() : spec.capacity(), resource);
}

std::string ResourceOfContainer(Sources& sources, const Json& reference, std::string_view own_name) {
  const cluster::Pod& pod = sources.pod();
  const std::string_view given_name = reference.At("containerName").text();
  const std::string_view name = given_name.empty() ? own_name : given_name;
  const std::string_view path = reference.At("resource").text();
  const std::string_view resource = path.substr(path.find('.') + 1);
  const bool is_limit = path.starts_with("limits.");
  const std::string_view given_divisor = reference.At("divisor").text();
  // A dump spells the default as "0".
  const absl::StatusOr<schema::Quantity> divisor =
      schema::ParseQuantity(given_divisor.empty() || given_divisor == "0" ? "1" : given_divisor, resource == "cpu");
  const fb::Container* container = ContainerNamed(pod.shape->spec(), name);
  if (container == nullptr) {
    sources.AddProblem(Cat("a resourceFieldRef names the container \"", Abridged(name), "\", which it does not have"));
  } else if ((!is_limit && !path.starts_with("requests.")) ||
             (resource != "cpu" && resource != "memory" && resource != "ephemeral-storage" &&
              !resource.starts_with("hugepages-"))) {
    sources.AddProblem(Cat("the downward API has no resource \"", Abridged(path), "\""));
  } else if (!divisor.ok() || divisor->value <= 0) {
    sources.AddProblem(Cat("the divisor \"", Abridged(given_divisor), "\" is not a positive quantity"));
  } else {
    const cluster::NodeInfo* node = sources.state().cluster().nodes().Find(pod.assigned_node().text());
    const int64_t amount = is_limit ? LimitOf(pod, node, *container, resource)
                                    : AmountIn(OrEmpty(container->resources()).requests(), resource);
    return Cat(amount / divisor->value + (amount % divisor->value != 0 ? 1 : 0));
  }
  return {};
}

}  // namespace

std::string DownwardValue(Sources& sources, const Json& selector, std::string_view container) {
  const Json& resource = selector.At("resourceFieldRef");
  return resource.is_null() ? FieldOfPod(sources, selector.At("fieldRef").At("fieldPath").text())
                            : ResourceOfContainer(sources, resource, container);
}

}  // namespace berth::resolve
