#include "schema/json/json.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

#include "schema/base/spelling.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/json/documents.h"

namespace berth::schema {
namespace {

void BreakJsonLine(int indent, int depth, std::string& out) {
  if (indent > 0) out.append(1, '\n').append(static_cast<size_t>(indent) * depth, ' ');
}

void WriteJson(const Json& json, int indent, int depth, std::string& out) {
  if (json.type() == Json::Type::kString) return AppendQuoted(json.text(), out);
  if (json.type() != Json::Type::kArray && json.type() != Json::Type::kObject) {
    out += json.is_null() ? "null" : json.text();
    return;
  }
  const bool is_array = json.type() == Json::Type::kArray;
  const size_t size = is_array ? json.items().size() : json.members().size();
  out += is_array ? '[' : '{';
  for (size_t i = 0; i < size; ++i) {
    if (i > 0) out += ',';
    BreakJsonLine(indent, depth + 1, out);
    if (!is_array) {
      AppendQuoted(json.members()[i].first, out);
      out += indent > 0 ? ": " : ":";
    }
    WriteJson(is_array ? json.items()[i] : json.members()[i].second, indent, depth + 1, out);
  }
  if (size > 0) BreakJsonLine(indent, depth, out);
  out += is_array ? ']' : '}';
}

// Whether some YAML reader may take text that begins with a digit for a number, a date or a time, however large or
// small. Quantities such as 512Mi are not.
bool MayBeNumeric(std::string_view text) {
  const bool has_base =
      text.size() > 1 && text[0] == '0' && std::string_view("xXoObB").find(text[1]) != std::string_view::npos;
  return has_base || text.find(':') != std::string_view::npos ||
         std::ranges::none_of(text, [](char c) { return absl::ascii_isalpha(c) && c != 'e' && c != 'E'; });
}

// Errs towards quotes, since other readers take more for numbers, dates and booleans than ours does.
bool MayGoUnquoted(std::string_view text) {
  if (text.empty() || text.back() == ' ' || text.back() == ':' || text.find(": ") != std::string_view::npos)
    return false;
  const bool numeric = absl::ascii_isdigit(text[0]);
  if (!numeric && !absl::ascii_isalpha(text[0]) && text[0] != '/') return false;
  if (numeric && MayBeNumeric(text)) return false;
  const auto harmless = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view(" ./_-:=@+(),").find(c) != std::string_view::npos;
  };
  const bool keyword =
      text.size() <= 5 && IsOneOf(absl::AsciiStrToLower(ToAbsl(text)), "null true false y n yes no on off");
  return !keyword && std::ranges::all_of(text, harmless);
}

void WriteYamlString(std::string_view text, std::string& out) {
  if (MayGoUnquoted(text)) {
    out += text;
  } else {
    AppendQuoted(text, out);
  }
}

void WriteYamlKey(std::string_view key, size_t indent, std::string& out) {
  const size_t start = out.size();
  WriteYamlString(key, out);
  // YAML looks only 1,024 characters ahead for the colon.
  if (out.size() - start > 1000) out.insert(start, "? ").append(1, '\n').append(indent, ' ');
  out += ':';
}

// The first line is already indented. Lists are laid out as kubectl does, level with their key.
void WriteYaml(const Json& json, size_t indent, std::string& out) {
  if (json.items().empty() && json.members().empty()) {
    if (json.type() == Json::Type::kString) {
      WriteYamlString(json.text(), out);
    } else {
      WriteJson(json, 0, 0, out);
    }
    out += '\n';
  }
  for (const Json& item : json.items()) {
    out.append(&item == json.items().data() ? 0 : indent, ' ').append("- ");
    WriteYaml(item, indent + 2, out);
  }
  for (const Json::Member& member : json.members()) {
    out.append(&member == json.members().data() ? 0 : indent, ' ');
    WriteYamlKey(member.first, indent, out);
    const Json& value = member.second;
    const size_t inner = value.members().empty() ? indent : indent + 2;
    if (value.items().empty() && value.members().empty()) {
      out += ' ';
    } else {
      out.append(1, '\n').append(inner, ' ');
    }
    WriteYaml(value, inner, out);
  }
}

}  // namespace

Json::Json(bool value) : type_(Type::kBool), text_(value ? "true" : "false") {}
Json::Json(int value) : Json(int64_t{value}) {}
Json::Json(int64_t value) : type_(Type::kNumber), text_(std::to_string(value)) {}
Json::Json(uint64_t value) : type_(Type::kNumber), text_(std::to_string(value)) {}
Json::Json(double value)
    : type_(std::isfinite(value) ? Type::kNumber : Type::kNull),
      text_(std::isfinite(value) ? SpellNumber(value) : "") {}
Json::Json(const char* text) : Json(std::string(text)) {}
Json::Json(std::string_view text) : Json(std::string(text)) {}
Json::Json(std::string text) : type_(Type::kString), text_(std::move(text)) {}

Json Json::Array() {
  Json array;
  array.type_ = Type::kArray;
  return array;
}

Json Json::Object(std::initializer_list<Member> members) {
  Json object;
  object.type_ = Type::kObject;
  object.members_ = members;
  return object;
}

Json Json::CopyOf(const Value& value) {
  Json json;
  json.type_ = value.type;
  json.text_ = value.text;
  if (value.is_array()) {
    json.items_.reserve(value.size);
    for (const Value& item : value) json.items_.push_back(CopyOf(item));
  } else if (value.is_object()) {
    json.members_.reserve(value.size);
    for (const Value& member : value) json.members_.emplace_back(member.key, CopyOf(member));
  }
  return json;
}

absl::StatusOr<Json> Json::Parse(std::string_view text) {
  Json json;
  const auto visit = [&](const Document& document) {
    if (document.root.is_null()) return absl::OkStatus();
    if (!json.is_null()) return absl::InvalidArgumentError("expected one JSON or YAML document, but there are more");
    json = CopyOf(document.root);
    return absl::OkStatus();
  };
  BERTH_RETURN_IF_ERROR(ReadDocuments({text, "input", false, visit}));
  return json;
}

bool Json::AsBool() const { return type_ == Type::kBool && text_ == "true"; }

int64_t Json::AsInt(int64_t otherwise) const {
  int64_t value = 0;
  return absl::SimpleAtoi(text_, &value) ? value : otherwise;
}

const Json& Json::At(std::string_view key) const {
  // Never destroyed: a host's thread may be reading while the process exits.
  static const Json* const kNull = new Json();
  const auto found = std::ranges::find(members_, key, &Member::first);
  return found == members_.end() ? *kNull : found->second;
}

Json& Json::operator[](std::string_view key) {
  if (type_ != Type::kObject) *this = Object();
  const auto found = std::ranges::find(members_, key, &Member::first);
  return found == members_.end() ? members_.emplace_back(key, Json()).second : found->second;
}

void Json::Erase(std::string_view key) {
  const auto found = std::ranges::find(members_, key, &Member::first);
  if (found != members_.end()) members_.erase(found);
}

Json& Json::Append(Json item) {
  if (type_ != Type::kArray) *this = Array();
  return items_.emplace_back(std::move(item));
}

std::string Json::ToJson(int indent) const {
  std::string out;
  WriteJson(*this, indent, 0, out);
  return out;
}

std::string Json::ToYaml() const {
  std::string out;
  WriteYaml(*this, 0, out);
  return out;
}

}  // namespace berth::schema
