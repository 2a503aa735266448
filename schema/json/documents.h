// Parses a text into trees, and hands them over one at a time, so that memory does not grow with the text.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "schema/json/tree.h"

namespace berth::schema {

// Valid only during the call that it is passed to.
struct Document {
  const Value& root;
  // If `root` is an item of a list, the list's apiVersion and kind.
  std::string_view list_api_version;
  std::string_view list_kind;
  // Whether any value under `root` may be `repeated`.
  bool repeats_keys = false;
  // Set for JSON, whose values carry no positions. `chain` leads from `root` down to the value whose position is
  // wanted; with `key`, the position is that of its key.
  std::function<Position(std::span<const Value* const> chain, bool key)> locate;
};

struct DocumentRequest {
  std::string_view text;
  std::string_view source;
  // The text holds Kubernetes objects. Their size is limited, and the items of a top-level array or `items` arrive
  // as documents of their own, before the list, which arrives without them.
  bool objects = false;
  std::function<absl::Status(const Document&)> visit;
};

absl::Status ReadDocuments(const DocumentRequest& request);

// Visits `json` as a document without positions, with no text in between. Bytes that are not UTF-8 are replaced, as
// printing would.
absl::Status VisitAsDocument(const Json& json, std::string_view source,
                             const std::function<absl::Status(const Document&)>& visit);

// Reads a page of a list, or a watch event, from an API server. Each of the page's `items`, or the event's `object`, is
// parsed once and given to `take`; the other members are returned. An object that cannot be read, for example because
// it is nested too deeply, does not fail the answer: `fault` says why, and `object` has only the strings of its
// metadata, spec and status, so that the caller can name it and find its node. DataLoss if the answer itself is cut
// short or malformed.
using ApiObjectTaker = std::function<void(Json object, absl::Status fault)>;
absl::StatusOr<Json> ReadApiAnswer(std::string_view text, const ApiObjectTaker& take);

// The rest is for the readers in this folder.

// What lies between two document separators.
struct TextPart {
  std::string_view text;
  uint32_t first_line = 1;
};

// `alias_budget` is the number of bytes that aliases may still add to the whole text.
absl::Status ReadYamlDocuments(const DocumentRequest& request, TextPart part, size_t& alias_budget);
// Nothing if the part is not JSON and may be YAML. Some of its documents may have been visited by then.
std::optional<absl::Status> ReadJsonDocuments(const DocumentRequest& request, TextPart part);

// "source:line:column", or only the source if there is no position.
std::string PlaceIn(std::string_view source, Position position);
absl::Status ErrorAt(std::string_view source, Position position, std::string_view cause);
std::string TooLargeCause();
std::string TooDeepCause();
std::string TooManyCause();

}  // namespace berth::schema
