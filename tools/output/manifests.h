// Stored manifests as the program may show them: a Secret's comes without its data.
#pragma once

#include "berth/reports.h"
#include "schema/json/json.h"

namespace berth::cli {

absl::StatusOr<schema::Json> ManifestOf(const Object& object);
void HideSecretData(schema::Json& manifest);

}  // namespace berth::cli
