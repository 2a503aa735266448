// Shorthand for reading manifests in tests.
#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "schema/base/text.h"
#include "schema/flat.h"
#include "schema/manifest/manifest.h"

namespace berth::schema {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;

inline const ReadOptions kOnlyWarn = {.source = "f", .strict = false};
inline const ReadOptions kStored = {.source = "f", .stored = true};

inline ReadResult ReadAll(std::string_view text, const ReadOptions& options = {.source = "f"}) {
  absl::StatusOr<ReadResult> result = ReadManifests(text, options);
  EXPECT_TRUE(result.ok()) << result.status();
  return result.ok() ? *std::move(result) : ReadResult();
}

// The only object in a text that gives no warning.
inline fb::ObjectT ReadOne(std::string_view text) {
  ReadResult result = ReadAll(text);
  EXPECT_THAT(result.warnings, IsEmpty());
  EXPECT_EQ(result.manifests.size(), 1);
  return std::move(*result.manifests.at(0).object);
}

inline std::string ErrorOf(std::string_view text) {
  const absl::Status status = ReadManifests(text, {.source = "f"}).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument) << text.substr(0, 500);
  return std::string(status.message());
}

inline std::vector<std::string> NamesIn(std::string_view text) {
  std::vector<std::string> names;
  for (const Manifest& manifest : ReadAll(text).manifests) {
    names.push_back(Cat(manifest.object->kind, " ", manifest.object->metadata->name));
  }
  return names;
}

using Expectations = std::initializer_list<std::pair<std::string, std::string_view>>;

inline void ExpectErrors(Expectations cases) {
  for (const auto& [text, message] : cases)
    EXPECT_THAT(ErrorOf(text), HasSubstr(std::string(message))) << text.substr(0, 500);
}

inline std::string Repeated(std::string_view text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

inline std::string Packed(const fb::ObjectT& object) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Object::Pack(builder, &object));
  return std::string(BytesOf(builder));
}

// The arguments are the insides of flow mappings.
inline std::string ObjectText(std::string_view api_version, std::string_view kind, std::string_view fields,
                              std::string_view metadata = "") {
  return Cat("{apiVersion: ", api_version, ", kind: ", kind, ", metadata: {name: x, ", metadata, "}, ", fields, "}");
}

inline std::string PodText(std::string_view spec = "", std::string_view container = "",
                           std::string_view metadata = "") {
  return ObjectText("v1", "Pod", Cat("spec: {containers: [{name: c, image: i, ", container, "}], ", spec, "}"),
                    metadata);
}

inline std::string WorkloadText(std::string_view api_version, std::string_view kind, std::string_view spec,
                                std::string_view pod_spec = "") {
  return ObjectText(api_version, kind,
                    Cat("spec: {template: {metadata: {labels: {app: a}}, spec: {containers: [{name: c, image: i}], ",
                        pod_spec, "}}, ", spec, "}"));
}

// "cpu=100 memory=5", or "app=a".
template <typename Entries>
std::string Listed(const Entries& entries) {
  std::string text;
  for (const auto& entry : entries) {
    if constexpr (requires { entry->key; }) {
      text += Cat(text.empty() ? "" : " ", entry->key, "=", entry->value);
    } else {
      text += Cat(text.empty() ? "" : " ", entry->name, "=", entry->value);
    }
  }
  return text;
}

}  // namespace berth::schema
