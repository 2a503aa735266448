#include "tools/output/manifests.h"

#include "schema/base/status_macros.h"

namespace berth::cli {

absl::StatusOr<schema::Json> ManifestOf(const Object& object) {
  BERTH_ASSIGN_OR_RETURN(schema::Json manifest, schema::Json::Parse(object.json));
  HideSecretData(manifest);
  return manifest;
}

void HideSecretData(schema::Json& manifest) {
  if (manifest.At("kind").text() != "Secret") return;
  manifest.Erase("data");
  manifest.Erase("stringData");
  // kubectl and other tools keep a copy of the whole object in an annotation.
  manifest["metadata"].Erase("annotations");
}

}  // namespace berth::cli
