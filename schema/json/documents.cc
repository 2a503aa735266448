#include "schema/json/documents.h"

#include <absl/strings/str_replace.h>

#include "schema/base/limits.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

// The tree points into `json` where it can. False if it is nested too deeply.
bool BuildTreeOf(const Json& json, int depth, TreeBuilder& builder, Value& value) {
  const auto valid = [&](std::string_view text) { return IsValidUtf8(text) ? text : builder.Keep(ValidUtf8(text)); };
  value.type = json.type();
  value.text = valid(json.text());
  if (!value.is_array() && !value.is_object()) return true;
  if (depth > kMaxNesting) return false;
  const size_t opened = builder.Open();
  const size_t size = value.is_array() ? json.items().size() : json.members().size();
  for (size_t i = 0; i < size; ++i) {
    Value child;
    if (value.is_object()) child.key = valid(json.members()[i].first);
    if (!BuildTreeOf(value.is_array() ? json.items()[i] : json.members()[i].second, depth + 1, builder, child)) {
      return false;
    }
    builder.Push(child);
  }
  builder.Close(opened, value);
  return true;
}

}  // namespace

absl::Status VisitAsDocument(const Json& json, std::string_view source,
                             const std::function<absl::Status(const Document&)>& visit) {
  TreeBuilder builder;
  Value root;
  if (!BuildTreeOf(json, 1, builder, root)) return ErrorAt(source, {}, TooDeepCause());
  return visit({root, {}, {}, builder.TakeRepeats()});
}

absl::Status ReadDocuments(const DocumentRequest& request) {
  DocumentRequest pass = request;
  // Files that were joined with cat keep their byte order marks, which both parsers take only at the very start.
  std::string joined;
  if (request.text.find("\xEF\xBB\xBF", 1) != std::string_view::npos) {
    pass.text = joined = absl::StrReplaceAll(ToAbsl(request.text), {{"\n\xEF\xBB\xBF", "\n"}});
  }

  size_t visited = 0;
  pass.visit = [&](const Document& document) {
    ++visited;
    return request.visit(document);
  };
  if (std::optional<absl::Status> status = ReadJsonDocuments(pass)) return *status;

  // The text only began like JSON. As YAML it begins with the same documents.
  pass.visit = [&](const Document& document) {
    if (visited == 0) return request.visit(document);
    --visited;
    return absl::OkStatus();
  };
  return ReadYamlDocuments(pass);
}

std::string PlaceIn(std::string_view source, Position position) {
  return position.line == 0 ? std::string(source) : Cat(source, ":", position.line, ":", position.column);
}

absl::Status ErrorAt(std::string_view source, Position position, std::string_view cause) {
  return absl::InvalidArgumentError(Cat(PlaceIn(source, position), ": ", cause));
}

std::string TooLargeCause() { return Cat("the object is larger than the limit of ", kMaxObjectBytes >> 20, " MiB"); }

std::string TooManyCause() { return Cat("there are more objects than the limit of ", kMaxObjects); }

std::string TooDeepCause() { return Cat("values are nested deeper than the limit of ", kMaxNesting); }

}  // namespace berth::schema
