#include "engine/resolve/resolve.h"

#include "engine/resolve/downward.h"
#include "engine/resolve/expansion.h"
#include "engine/resolve/mounts.h"
#include "schema/base/status_macros.h"

namespace berth::resolve {
namespace {

constexpr size_t kMaxVariables = 10'000;
constexpr size_t kMaxHostnameBytes = 63;

std::string Expanded(Sources& sources, std::string_view text, const Values& env) {
  const auto lookup = [&](const std::string& name) {
    const auto found = env.find(name);
    return found != env.end() ? &found->second : nullptr;
  };
  std::optional<std::string> expanded = Expand(text, lookup, sources.bytes_left());
  if (!expanded) sources.Spend(SIZE_MAX);
  return std::move(expanded).value_or("");
}

void SetVariable(Sources& sources, const std::string& name, const std::string& value, Values& env) {
  if (!sources.Spend(sizeof(Values::value_type) + name.size() + value.size())) return;
  // A process could not be given these, or would read them as another variable.
  if (name.empty() || name.find_first_of(std::string_view("=\0", 2)) != std::string::npos)
    sources.AddProblem(Cat("\"", Abridged(name), "\" cannot be the name of a variable"));
  if (value.find('\0') != std::string::npos)
    sources.AddProblem(Cat("the value of ", Abridged(name), " has a NUL byte"));
  env[name] = value;
}

void AddAllKeys(Sources& sources, const Json& from, Values& env) {
  for (const auto& [field, kind] : {std::pair("configMapRef", "ConfigMap"), std::pair("secretRef", "Secret")}) {
    const Json& reference = from.At(field);
    if (reference.is_null() || sources.bytes_left() == 0) continue;
    const Values* values = sources.ValuesOf(kind, reference.At("name").text(), reference.At("optional").AsBool(),
                                            Sources::Use::kVariables);
    if (values == nullptr) continue;
    for (const auto& [key, value] : *values) SetVariable(sources, from.At("prefix").text() + key, value, env);
  }
}

// Only a `value` is expanded, and only by the variables before it. An optional key that is missing sets nothing.
void AddVariable(Sources& sources, const Json& variable, std::string_view container, Values& env) {
  const std::string& name = variable.At("name").text();
  const std::string& text = variable.At("value").text();
  const Json& from = variable.At("valueFrom");
  if (!text.empty() || from.members().empty()) return SetVariable(sources, name, Expanded(sources, text, env), env);
  if (!from.At("fieldRef").is_null() || !from.At("resourceFieldRef").is_null())
    return SetVariable(sources, name, DownwardValue(sources, from, container), env);
  for (const auto& [field, kind] : {std::pair("configMapKeyRef", "ConfigMap"), std::pair("secretKeyRef", "Secret")}) {
    const Json& reference = from.At(field);
    if (reference.is_null()) continue;
    const std::string* value = sources.ValueOf(kind, reference.At("name").text(), reference.At("key").text(),
                                               reference.At("optional").AsBool(), Sources::Use::kVariables);
    if (value != nullptr) SetVariable(sources, name, *value, env);
    return;
  }
  sources.AddProblem(Cat(Abridged(name), " takes its value from ", Abridged(from.members().front().first),
                         ", which is not supported"));
}

RunnablePod::Container ResolveContainer(Sources& sources, const Json& given, const std::string& restart_policy) {
  RunnablePod::Container container;
  container.name = given.At("name").text();
  container.image = given.At("image").text();
  container.working_directory = given.At("workingDir").text();
  container.restart_policy = given.At("restartPolicy").is_null() ? restart_policy : given.At("restartPolicy").text();
  for (const Json& from : given.At("envFrom").items()) AddAllKeys(sources, from, container.env);
  for (const Json& variable : given.At("env").items()) {
    if (sources.bytes_left() > 0) AddVariable(sources, variable, container.name, container.env);
  }
  if (container.env.size() > kMaxVariables)
    sources.AddProblem(Cat("container ", container.name, " has more variables than the limit of ", kMaxVariables));
  container.uses_entrypoint = given.At("command").items().empty();
  for (const std::string_view list : {"command", "args"}) {
    for (const Json& word : given.At(list).items())
      sources.Spend(container.argv.emplace_back(Expanded(sources, word.text(), container.env)).size());
  }
  container.mounts = MountsOf(sources, given, container.env);
  // The host hands these to the kernel, which would cut them short there.
  const auto has_nul = [](const std::string& text) { return text.find('\0') != std::string::npos; };
  if (std::ranges::any_of(container.argv, has_nul) || has_nul(container.working_directory) ||
      std::ranges::any_of(container.mounts,
                          [&](const auto& mount) { return has_nul(mount.path) || has_nul(mount.source); })) {
    sources.AddProblem(Cat("an argument or a path of container ", container.name, " has a NUL byte"));
  }
  return container;
}

std::string HostnameOf(const cluster::Pod& pod, const Json& spec) {
  if (pod.shape->spec().host_network()) return std::string(pod.assigned_node().text());
  std::string name = spec.At("hostname").text();
  if (name.empty()) name = pod.name().substr(0, kMaxHostnameBytes);
  return name.substr(0, name.find_last_not_of("-.") + 1);
}

}  // namespace

absl::StatusOr<RunnablePod> Resolve(const state::State& state, const cluster::Pod& pod, const ResolveOptions& options) {
  Sources sources(state, pod, options);
  const Json& spec = sources.manifest().At("spec");
  RunnablePod runnable{state::RefOf(pod), pod.uid, std::string(pod.assigned_node().text()), HostnameOf(pod, spec)};
  // An API server takes a negative period for one second.
  const int64_t grace_seconds = spec.At("terminationGracePeriodSeconds").AsInt(runnable.grace_period.count());
  runnable.grace_period = std::chrono::seconds(grace_seconds < 0 ? 1 : grace_seconds);
  const std::string policy = spec.At("restartPolicy").text().empty() ? "Always" : spec.At("restartPolicy").text();
  for (const Json& container : spec.At("initContainers").items())
    runnable.init_containers.push_back(ResolveContainer(sources, container, policy == "Always" ? "OnFailure" : policy));
  for (const Json& container : spec.At("containers").items())
    runnable.containers.push_back(ResolveContainer(sources, container, policy));
  BERTH_RETURN_IF_ERROR(sources.status());
  return runnable;
}

}  // namespace berth::resolve
