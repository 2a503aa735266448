#include "engine/operators/wire.h"

namespace berth::operators {

absl::Status Malformed() { return absl::InvalidArgumentError("the request is malformed"); }

schema::Json EncodeManifest(const schema::Manifest& manifest) {
  return schema::Json::Object({{"namespace", manifest.object->metadata->namespace_name}, {"json", manifest.json}});
}

absl::Status DecodeManifest(const schema::Json& json, schema::Manifest& manifest) {
  // The client has dealt with Secrets and misspelt fields as its user asked, and sends its warnings along.
  schema::ReadOptions options{.source = "the request", .keep_secrets = true, .strict = false};
  if (const std::string& given = json.At("namespace").text(); !given.empty()) options.default_namespace = given;
  BERTH_ASSIGN_OR_RETURN(schema::ReadResult read, schema::ReadManifests(json.At("json").text(), options));
  if (read.manifests.size() != 1) return Malformed();
  manifest = std::move(read.manifests.front());
  return absl::OkStatus();
}

}  // namespace berth::operators
