#include "schema/json/documents.h"

#include <absl/strings/str_replace.h>

#include "schema/base/limits.h"
#include "schema/base/text.h"

namespace berth::schema {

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

absl::Status ErrorAt(std::string_view source, Position position, std::string_view cause) {
  return absl::InvalidArgumentError(Cat(source, ":", position.line, ":", position.column, ": ", cause));
}

std::string TooLargeCause() { return Cat("the object is larger than the limit of ", kMaxObjectBytes >> 20, " MiB"); }

std::string TooManyCause() { return Cat("there are more objects than the limit of ", kMaxObjects); }

std::string TooDeepCause() { return Cat("values are nested deeper than the limit of ", kMaxNesting); }

}  // namespace berth::schema
