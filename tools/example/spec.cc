#include "spec.h"

#include <simdjson.h>

#include <algorithm>

namespace {

// One that is missing gives a missing one for each of its members, and so a default at the end.
using Element = simdjson::simdjson_result<simdjson::dom::element>;

std::string TextOf(const Element& element, std::string_view otherwise = "") {
  std::string_view text;
  return std::string(element.get(text) == simdjson::SUCCESS && !text.empty() ? text : otherwise);
}

// As in Kubernetes, zero asks for the default.
int64_t NumberOf(const Element& element, int64_t otherwise) {
  int64_t number = 0;
  return element.get(number) == simdjson::SUCCESS && number > 0 ? std::min<int64_t>(number, INT32_MAX) : otherwise;
}

std::vector<Element> ItemsOf(const Element& element) {
  std::vector<Element> items;
  if (simdjson::dom::array array; element.get(array) == simdjson::SUCCESS) {
    for (const simdjson::dom::element item : array) items.emplace_back(simdjson::dom::element(item));
  }
  return items;
}

// A probe gives a port by its number or by its name.
std::string PortOf(const Element& action, const Element& container) {
  int64_t number = NumberOf(action["port"], 0);
  for (const Element& port : ItemsOf(container["ports"])) {
    if (number == 0 && TextOf(port["name"]) == TextOf(action["port"])) number = NumberOf(port["containerPort"], 0);
  }
  return std::to_string(number);
}

std::vector<std::string> HttpGet(const Element& get, const Element& container) {
  const std::string path = TextOf(get["path"]);
  const std::string url = (TextOf(get["scheme"]) == "HTTPS" ? "https://" : "http://") +
                          TextOf(get["host"], "localhost") + ":" + PortOf(get, container) +
                          (path.starts_with('/') ? "" : "/") + path;
  // The kubelet checks no certificate either.
  std::vector<std::string> argv = {"curl",      "--disable", "--fail", "--insecure", "--globoff",
                                   "--noproxy", "*",         "--url",  url};
  for (const Element& header : ItemsOf(get["httpHeaders"])) {
    argv.insert(argv.end(), {"--header", TextOf(header["name"]) + ": " + TextOf(header["value"])});
  }
  return argv;
}

std::optional<ProbeSpec> ReadProbe(const Element& probe, const Element& container) {
  if (!probe.is_object()) return std::nullopt;
  ProbeSpec spec{.initial_delay = std::chrono::seconds(NumberOf(probe["initialDelaySeconds"], 0)),
                 .period = std::chrono::seconds(NumberOf(probe["periodSeconds"], 10)),
                 .timeout = std::chrono::seconds(NumberOf(probe["timeoutSeconds"], 1)),
                 .success_threshold = NumberOf(probe["successThreshold"], 1),
                 .failure_threshold = NumberOf(probe["failureThreshold"], 3)};
  if (probe["exec"].is_object()) {
    spec.in_container = true;
    for (const Element& word : ItemsOf(probe["exec"]["command"])) spec.argv.push_back(TextOf(word));
  } else if (probe["httpGet"].is_object()) {
    spec.argv = HttpGet(probe["httpGet"], container);
  } else {
    // This host speaks no gRPC, and only sees whether that port is open.
    const Element action = probe["grpc"].is_object() ? probe["grpc"] : probe["tcpSocket"];
    spec.argv = {"/bin/bash",
                 "--norc",
                 "-c",
                 R"(: >"/dev/tcp/$0/$1")",
                 TextOf(action["host"], "localhost"),
                 PortOf(action, container)};
  }
  return spec;
}

}  // namespace

std::vector<ContainerSpec> ReadContainers(const std::string& pod_json) {
  using Role = ContainerSpec::Role;
  simdjson::dom::parser parser;
  const Element spec = parser.parse(pod_json)["spec"];
  const std::string policy = TextOf(spec["restartPolicy"], "Always");
  std::vector<ContainerSpec> containers;
  const auto add = [&](const Element& container, Role role, const std::string& usual_policy) {
    containers.push_back({TextOf(container["name"]), role, TextOf(container["restartPolicy"], usual_policy),
                          ReadProbe(container["readinessProbe"], container)});
  };
  for (const Element& container : ItemsOf(spec["initContainers"])) {
    add(container, TextOf(container["restartPolicy"]) == "Always" ? Role::kSidecar : Role::kInit,
        policy == "Never" ? "Never" : "OnFailure");
  }
  for (const Element& container : ItemsOf(spec["containers"])) add(container, Role::kMain, policy);
  return containers;
}
