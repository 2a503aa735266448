#include "schema/json/documents.h"

#include <algorithm>

#include "schema/base/limits.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// Whether a line holds only "---" or "...", and perhaps a comment. YAML wants a space before the comment, but kubectl
// does not, and Helm charts produce "---# Source: x".
bool IsSeparatorLine(std::string_view line) {
  if (!line.starts_with("---") && !line.starts_with("...")) return false;
  line.remove_prefix(std::min(line.find_first_not_of(" \t", 3), line.size()));
  if (line.starts_with('#')) line.remove_prefix(std::min(line.find_first_of("\r\n"), line.size()));
  return line.empty() || line == "\n" || line == "\r\n";
}

// Cuts UTF-8 text at its separators before any parser sees it, as kubectl does, so that each part can be JSON or YAML.
// A byte order mark begins a part too, since that is where cat has joined two files.
template <typename Read>
absl::Status ForEachPart(std::string_view text, Read read) {
  size_t begin = 0;
  uint32_t first_line = 1;
  // A directive, such as %YAML, belongs with the "---" after it.
  bool after_directive = false;
  for (size_t at = 0, end = 0, number = 1; at < text.size(); at = end, ++number) {
    end = std::min(text.find('\n', at), text.size() - 1) + 1;
    std::string_view line = text.substr(at, end - at);
    const bool marked = line.starts_with(kByteOrderMark);
    if (marked) line.remove_prefix(kByteOrderMark.size());
    const bool separator = !after_directive && IsSeparatorLine(line);
    after_directive = line.starts_with('%') || (after_directive && !line.starts_with("---"));
    if (!marked && !separator) continue;
    BERTH_RETURN_IF_ERROR(read(TextPart{text.substr(begin, at - begin), first_line}));
    begin = separator ? end : end - line.size();
    first_line = static_cast<uint32_t>(separator ? number + 1 : number);
  }
  return read(TextPart{text.substr(begin), first_line});
}

// YAML in flow style begins as JSON does, so only a parser can tell them apart; kubectl too tries JSON and then YAML.
// Neither library can do the other's work: libyaml is several times slower, and refuses JSON's surrogate pairs and
// JSON values in a row.
absl::Status ReadPart(const DocumentRequest& request, TextPart part, size_t& alias_budget) {
  size_t visited = 0;
  DocumentRequest pass = {request.text, request.source, request.objects};
  pass.visit = [&](const Document& document) {
    ++visited;
    return request.visit(document);
  };
  if (std::optional<absl::Status> status = ReadJsonDocuments(pass, part)) return *status;

  // The first items of a list may have been JSON. YAML reads them the same, and they must not be visited twice.
  pass.visit = [&](const Document& document) {
    if (visited == 0) return request.visit(document);
    --visited;
    return absl::OkStatus();
  };
  return ReadYamlDocuments(pass, part, alias_budget);
}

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
  size_t alias_budget = kMaxAliasBytes + request.text.size();
  // libyaml decodes UTF-16, and finds the separators in it.
  if (request.text.starts_with("\xFF\xFE") || request.text.starts_with("\xFE\xFF")) {
    return ReadYamlDocuments(request, {request.text}, alias_budget);
  }
  return ForEachPart(request.text, [&](TextPart part) { return ReadPart(request, part, alias_budget); });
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
