// Turns YAML and JSON into validated objects, with the defaults that need no cluster state.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "schema/json/tree.h"
#include "schema/objects_generated.h"

namespace berth::schema {

struct Manifest {
  // Has its metadata. The namespace is set exactly if the kind has one; the name is empty only under generateName.
  // A Pod, a pod template and a claim always have their spec. Maps are sorted by key.
  std::unique_ptr<fb::ObjectT> object;
  // The whole object as given, as compact JSON, with its apiVersion and kind.
  std::string json;
  // The object as given has a `status` that is neither null nor an empty mapping.
  bool has_status = false;
  // Where it begins in its text.
  Position position;
};

struct ReadOptions {
  std::string source = "input";
  std::string default_namespace = "default";
  bool keep_secrets = false;
  // Refuses a misspelt or misplaced scheduling field. If false, that only gets a warning, as with kubectl's
  // --validate=warn.
  bool strict = true;
  // The object was accepted before, by an API server or by any release of berth, and must not be lost now. This passes
  // over the checks that were added after the first release, keeps Secrets, and is never strict.
  bool stored = false;
  // With `stored`: an API server has accepted it, so it is not validated. Only what berth cannot read is refused.
  bool accepted = false;
};

struct ReadSummary {
  std::vector<std::string> warnings;
  // Each has a warning too.
  int skipped_secrets = 0;
};

struct ReadResult {
  std::vector<Manifest> manifests;
  std::vector<std::string> warnings;
};

// InvalidArgument: "source:line:column: Kind namespace/name: field.path: cause".
absl::StatusOr<ReadResult> ReadManifests(std::string_view text, const ReadOptions& options);

// The same, but hands over each manifest as soon as it is read. An ObjectT is several times
// the size of its packed form, so a caller that packs or drops each one needs far less memory for a long text.
// Some manifests may have been taken before an error is found.
using ManifestTaker = std::function<void(Manifest)>;
absl::StatusOr<ReadSummary> ForEachManifest(std::string_view text, const ReadOptions& options,
                                            const ManifestTaker& take);

// One object, checked as a text would be, but with no printing and parsing in between. Errors have no line and column,
// and warnings are dropped. A list, or a Secret that would be skipped, is an error.
//
// To read an API server's list page or watch event with one parse, and with an error for each object rather than for
// the page, call ReadApiAnswer (schema/json/documents.h), give each object its apiVersion and kind, and pass it here
// with `stored` and `accepted`.
absl::StatusOr<Manifest> ReadManifest(const Json& object, const ReadOptions& options);

// kubectl's -l syntax: "a=b,c!=d,e in (f,g),!h".
absl::StatusOr<fb::LabelSelectorT> ParseLabelSelector(std::string_view text);

}  // namespace berth::schema
