// The arguments and results of calls, as the JSON that crosses the socket. Unlike the JSON that users see, it loses
// nothing. A struct takes part by having a `Fields` in wire_fields.h.
#pragma once

#include <absl/strings/numbers.h>

#include <chrono>
#include <deque>
#include <optional>
#include <type_traits>
#include <variant>

#include "engine/operators/wire_fields.h"
#include "schema/base/status_macros.h"
#include "schema/json/json.h"

namespace berth::operators {

// The host reads each manifest again, so no client can store what `apply` would refuse.
schema::Json EncodeManifest(const schema::Manifest& manifest);
absl::Status DecodeManifest(const schema::Json& json, schema::Manifest& manifest);

absl::Status Malformed();

template <typename Value, template <typename...> class Template>
inline constexpr bool kIsA = false;
template <template <typename...> class Template, typename... Parts>
inline constexpr bool kIsA<Template<Parts...>, Template> = true;

template <typename Value>
schema::Json Encode(const Value& value) {
  using schema::Json;
  if constexpr (std::is_same_v<Value, bool> || std::is_same_v<Value, double>) {
    return value;
  } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
    return std::string_view(value);
  } else if constexpr (std::is_unsigned_v<Value>) {
    return static_cast<uint64_t>(value);
  } else if constexpr (std::is_integral_v<Value> || std::is_enum_v<Value>) {
    return static_cast<int64_t>(value);
  } else if constexpr (kIsA<Value, std::chrono::duration>) {
    return Encode(value.count());
  } else if constexpr (kIsA<Value, std::chrono::time_point>) {
    return Encode(value.time_since_epoch());
  } else if constexpr (kIsA<Value, std::optional>) {
    return value ? Encode(*value) : Json();
  } else if constexpr (kIsA<Value, std::vector> || kIsA<Value, std::deque>) {
    Json json = Json::Array();
    for (const auto& item : value) json.Append(Encode(item));
    return json;
  } else if constexpr (kIsA<Value, std::map>) {
    Json json = Json::Object();
    for (const auto& [key, item] : value) json[key] = Encode(item);
    return json;
  } else if constexpr (kIsA<Value, std::variant>) {
    Json json = std::visit([](const auto& held) { return Encode(held); }, value);
    json["alternative"] = Encode(value.index());
    return json;
  } else if constexpr (std::is_same_v<Value, schema::Manifest>) {
    return EncodeManifest(value);
  } else if constexpr (std::is_same_v<Value, Batch>) {
    return Encode(BatchContents::Of(const_cast<Batch&>(value)));
  } else {
    Json json = Json::Object();
    // One list of fields serves both directions, so it takes them as changeable.
    Fields(const_cast<Value&>(value), [&](std::string_view name, const auto& field) { json[name] = Encode(field); });
    return json;
  }
}

// Null leaves `value` as it is.
template <typename Value>
absl::Status Decode(const schema::Json& json, Value& value) {
  absl::Status status;
  if constexpr (std::is_same_v<Value, schema::Manifest>) {
    return DecodeManifest(json, value);
  } else if constexpr (std::is_same_v<Value, Batch>) {
    return Decode(json, BatchContents::Of(value));
  } else if constexpr (kIsA<Value, std::variant>) {
    status = Malformed();
    [&]<size_t... kIndex>(std::index_sequence<kIndex...>) {
      const int64_t chosen = json.At("alternative").AsInt(-1);
      ((chosen == static_cast<int64_t>(kIndex) ? void(status = Decode(json, value.template emplace<kIndex>()))
                                               : void()),
       ...);
    }(std::make_index_sequence<std::variant_size_v<Value>>());
  } else if (json.is_null()) {
    return status;
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = json.AsBool();
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = json.text();
  } else if constexpr (std::is_same_v<Value, double>) {
    if (!absl::SimpleAtod(json.text(), &value)) return Malformed();
  } else if constexpr (std::is_integral_v<Value>) {
    if (!absl::SimpleAtoi(json.text(), &value)) return Malformed();
  } else if constexpr (std::is_enum_v<Value>) {
    value = static_cast<Value>(json.AsInt());
  } else if constexpr (kIsA<Value, std::chrono::duration>) {
    value = Value(json.AsInt());
  } else if constexpr (kIsA<Value, std::chrono::time_point>) {
    value = Value(typename Value::duration(json.AsInt()));
  } else if constexpr (kIsA<Value, std::optional>) {
    return Decode(json, value.emplace(typename Value::value_type{}));
  } else if constexpr (kIsA<Value, std::vector> || kIsA<Value, std::deque>) {
    for (const schema::Json& item : json.items()) BERTH_RETURN_IF_ERROR(Decode(item, value.emplace_back()));
  } else if constexpr (kIsA<Value, std::map>) {
    for (const auto& [key, item] : json.members()) BERTH_RETURN_IF_ERROR(Decode(item, value[key]));
  } else {
    Fields(value, [&](std::string_view name, auto& field) { status.Update(Decode(json.At(name), field)); });
  }
  return status;
}

}  // namespace berth::operators
