// Stored manifests with what berth has decided written into them. This reads stored records and never the
// state, so it can run on a snapshot while the scheduler goes on.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <map>

#include "berth/reports.h"
#include "schema/json/json.h"
#include "schema/objects_generated.h"
#include "schema/records.h"

namespace berth::report {

// Where to look, and what the records there do not say. The maps are by manifest key.
struct Listing {
  // Of manifest keys, in order.
  std::vector<std::string> prefixes;
  // Whole manifest keys, in order, in place of those.
  std::vector<std::string> keys;
  // The pods that are not simply bound or finished.
  std::map<std::string, PodStatus, std::less<>> pods;
  // What controllers add to `status`.
  std::map<std::string, schema::Json, std::less<>> statuses;
};

using RecordGetter = absl::FunctionRef<absl::StatusOr<std::optional<std::string>>(Family, std::string_view key)>;

// `key` is the manifest's, and `get` reads the same commit that it and `listing` are of. Nothing if `selector` does
// not select the object.
absl::StatusOr<std::optional<Object>> Render(const Listing& listing, RecordGetter get, std::string_view key,
                                             std::string_view manifest, const fb::LabelSelectorT& selector);

// Empty for None.
std::string_view ResizeMessageOf(fb::Resize resize);

}  // namespace berth::report
