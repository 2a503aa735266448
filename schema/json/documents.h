// Parses a text into trees, and hands them over one at a time, so that memory does not grow with the text.
#pragma once

#include <absl/status/status.h>

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "schema/json/tree.h"

namespace berth::schema {

// Valid only during the call that it is passed to.
struct Document {
  const Value& root;
  // Of the list that it is an item of.
  std::string_view list_api_version;
  std::string_view list_kind;
  // Whether any value under `root` may be `repeated`.
  bool repeats_keys = false;
  // Finds the last of a chain of values that begins with `root`, or its key. Empty if the values have positions.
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

// The two halves of ReadDocuments. `first_line` is the number of the text's first line.
absl::Status ReadYamlDocuments(const DocumentRequest& request, uint32_t first_line = 1);
// Nothing if the text may be YAML instead.
std::optional<absl::Status> ReadJsonDocuments(const DocumentRequest& request);

absl::Status ErrorAt(std::string_view source, Position position, std::string_view cause);
std::string TooLargeCause();
std::string TooDeepCause();
std::string TooManyCause();

}  // namespace berth::schema
