#include "engine/resolve/sources.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

namespace berth::resolve {

Sources::Sources(const state::State& state, const cluster::Pod& pod, const ResolveOptions& options)
    : state_(state), pod_(pod), options_(options) {
  manifest_ = &Read("Pod", pod.namespace_name(), pod.name());
}

const Json& Sources::Read(std::string_view kind, std::string_view namespace_name, std::string_view name) {
  const auto [entry, added] = manifests_.try_emplace(Cat(kind, "/", namespace_name, "/", name));
  if (!added || !state_.UidOf(kind, namespace_name, name)) return entry->second;
  const absl::StatusOr<std::string> text = state_.cluster().manifests().Read(entry->first);
  read_failure_.Update(text.status());
  if (!text.ok()) return entry->second;
  entry->second = Json::Parse(*text).value_or(Json());
  // The parser's own message could quote a Secret.
  if (entry->second.is_null())
    read_failure_.Update(absl::DataLossError(Cat("the manifest of ", entry->first, " is malformed")));
  return entry->second;
}

std::string Sources::NameOf(std::string_view kind, std::string_view name) const {
  return Cat(kind, " ", pod_.namespace_name(), "/", Abridged(name));
}

void Sources::Decode(std::string_view owner, const Json& encoded, Values& values) {
  for (const auto& [key, value] : encoded.members()) {
    if (!absl::Base64Unescape(value.text(), &values[key]))
      AddProblem(Cat("the key \"", Abridged(key), "\" of ", owner, " is not base64"));
  }
}

const Values* Sources::ValuesOf(std::string_view kind, const std::string& name, bool optional, Use use) {
  const bool secret = kind == "Secret";
  const Json& object = Read(kind, pod_.namespace_name(), name);
  if (object.is_null()) {
    if (!optional) AddProblem(Cat(NameOf(kind, name), " not found", secret ? " (one is stored only on request)" : ""));
    return nullptr;
  }
  const auto [entry, added] = values_.try_emplace({Cat(kind, "/", name), use});
  Values& values = entry->second;
  if (!added) return &values;
  if (secret || use == Use::kFiles) Decode(NameOf(kind, name), object.At(secret ? "data" : "binaryData"), values);
  for (const auto& [key, value] : object.At(secret ? "stringData" : "data").members()) values[key] = value.text();
  if (secret && options_.mask_secrets) {
    // One that cannot be a variable's stays so, and the pod fails as it would without the mask.
    for (auto& [key, value] : values)
      value = use == Use::kVariables && value.find('\0') != std::string::npos ? std::string(1, '\0') : "***";
  }
  return &values;
}

const std::string* Sources::ValueOf(std::string_view kind, const std::string& name, const std::string& key,
                                    bool optional, Use use) {
  const Values* values = ValuesOf(kind, name, optional, use);
  if (values == nullptr) return nullptr;
  if (const auto found = values->find(key); found != values->end()) return &found->second;
  if (!optional) AddProblem(Cat(NameOf(kind, name), " has no key \"", Abridged(key), "\""));
  return nullptr;
}

void Sources::AddProblem(std::string problem) {
  if (known_problems_.insert(problem).second) problems_.push_back(std::move(problem));
}

bool Sources::Spend(size_t bytes) {
  const bool fits = bytes < bytes_left_;
  bytes_left_ = fits ? bytes_left_ - bytes : 0;
  if (!fits)
    AddProblem(
        Cat("its variables, arguments and files come to more than the limit of ", kMaxResolvedBytes >> 20, " MiB"));
  return fits;
}

absl::Status Sources::status() const {
  constexpr ptrdiff_t kMostNamed = 100;
  if (!read_failure_.ok() || problems_.empty()) return read_failure_;
  const ptrdiff_t unnamed = std::max<ptrdiff_t>(std::ssize(problems_) - kMostNamed, 0);
  return absl::FailedPreconditionError(
      Cat("Pod ", pod_.key, " cannot start: ", absl::StrJoin(problems_.begin(), problems_.end() - unnamed, "; "),
          unnamed > 0 ? Cat("; and ", unnamed, " more") : ""));
}

}  // namespace berth::resolve
