// Any text is refused with a printable message, or gives objects that read back the same from their own JSON and YAML.
#include "schema/base/text.h"
#include "schema/flat.h"
#include "schema/json/documents.h"
#include "schema/json/json.h"
#include "schema/manifest/manifest.h"
#include "tests/fuzz/fuzz.h"

namespace berth::fuzz {
namespace {

const schema::ReadOptions kLenient = {.keep_secrets = true, .strict = false};

std::string Packed(const fb::ObjectT& object) {
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Object::Pack(builder, &object));
  return std::string(AsText(builder.GetBufferPointer(), builder.GetSize()));
}

void ExpectReadsBack(const schema::Manifest& manifest, std::string_view text) {
  const auto again = schema::ReadManifests(text, kLenient);
  Expect(again.ok() && again->manifests.size() == 1, "a stored manifest is accepted again");
  Expect(again->manifests[0].json == manifest.json, "its JSON is the same");
  Expect(Packed(*again->manifests[0].object) == Packed(*manifest.object), "its object and digest are the same");
}

void TryManifests(std::string_view text) {
  const auto take = [](const schema::Json& object, const absl::Status&) { ExpectPrintable(object.ToJson()); };
  schema::ReadApiAnswer(text, take).IgnoreError();

  const auto result = schema::ReadManifests(text, kLenient);
  if (!result.ok()) return ExpectPrintable(ToStd(result.status().message()));
  for (const std::string& warning : result->warnings) ExpectPrintable(warning);
  for (const schema::Manifest& manifest : result->manifests) {
    ExpectReadsBack(manifest, manifest.json);
    const auto json = schema::Json::Parse(manifest.json);
    Expect(json.ok(), "a stored manifest is JSON");
    ExpectReadsBack(manifest, json->ToYaml());
    const std::string packed = Packed(*manifest.object);
    Expect(Verified<fb::Object>(packed) != nullptr, "its record verifies");
    const auto stored = schema::ReadManifest(*json, {.stored = true});
    Expect(stored.ok() && Packed(*stored->object) == packed, "it is the same when read again as a stored object");
  }
}

}  // namespace
}  // namespace berth::fuzz

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  berth::fuzz::TryManifests(berth::fuzz::AsText(data, size));
  return 0;
}
