#include "schema/manifest/documents.h"

#include "schema/manifest/limits.h"
#include "schema/text.h"

namespace berth::schema {

absl::Status ReadDocuments(const DocumentRequest& request) {
  if (std::optional<absl::Status> status = ReadJsonDocuments(request)) return *status;
  request.restart();
  return ReadYamlDocuments(request);
}

absl::Status ErrorAt(std::string_view source, Position position, std::string_view cause) {
  return absl::InvalidArgumentError(Cat(source, ":", position.line, ":", position.column, ": ", cause));
}

std::string TooLargeCause() { return Cat("the object is larger than the limit of ", kMaxObjectBytes >> 20, " MiB"); }

std::string TooDeepCause() { return Cat("values are nested deeper than the limit of ", kMaxNesting); }

}  // namespace berth::schema
