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

#include "schema/objects_generated.h"

namespace berth::schema {

struct Manifest {
  // Has its metadata. The namespace is set exactly if the kind has one; the name is empty only under generateName.
  // A Pod, a pod template and a claim always have their spec. Maps are sorted by key.
  std::unique_ptr<fb::ObjectT> object;
  // The whole object as given, as compact JSON, with its apiVersion and kind.
  std::string json;
};

struct ReadOptions {
  std::string source = "input";
  std::string default_namespace = "default";
  bool keep_secrets = false;
};

struct ReadResult {
  std::vector<Manifest> manifests;
  std::vector<std::string> warnings;
};

// InvalidArgument: "source:line:column: Kind namespace/name: field.path: cause".
absl::StatusOr<ReadResult> ReadManifests(std::string_view text, const ReadOptions& options);

// The same, but hands over each manifest as soon as it is read, and returns the warnings. An ObjectT is several times
// the size of its packed form, so a caller that packs or drops each one needs far less memory for a long text.
// Some manifests may have been taken before an error is found.
using ManifestTaker = std::function<void(Manifest)>;
absl::StatusOr<std::vector<std::string>> ForEachManifest(std::string_view text, const ReadOptions& options,
                                                         const ManifestTaker& take);

// kubectl's -l syntax: "a=b,c!=d,e in (f,g),!h".
absl::StatusOr<fb::LabelSelectorT> ParseLabelSelector(std::string_view text);

}  // namespace berth::schema
