// JSON, or several JSON values in a row, into trees.
#include <simdjson.h>

#include <algorithm>
#include <new>

#include "schema/base/limits.h"
#include "schema/base/text.h"
#include "schema/json/documents.h"
#include "schema/json/json_outline.h"

namespace berth::schema {
namespace {

// Bounds the memory that parsing one object takes. The exact limit applies later, to the form in which it is stored,
// where an escape such as \u003c has become one byte.
constexpr size_t kMaxUnparsedObjectBytes = 6 * kMaxObjectBytes;

constexpr std::string_view kNotJson = "the value that begins here is not valid JSON";

// The first byte of the last value in `chain`, or of its key. `text` is that of the first.
const char* FindInJson(std::string_view text, std::span<const Value* const> chain, bool key) {
  JsonPiece found{.text = text};
  for (size_t i = 1; i < chain.size(); ++i) {
    std::string_view rest = found.text;
    const std::vector<JsonPiece> children = TakeJsonChildren(rest).value_or(std::vector<JsonPiece>());
    size_t index = chain[i] - chain[i - 1]->begin();
    if (chain[i - 1]->is_object()) {
      const auto last = std::find_if(children.rbegin(), children.rend(),
                                     [&](const JsonPiece& child) { return child.bare_key() == chain[i]->key; });
      index = children.rend() - last - 1;
    }
    // A key written with escapes is not recognised; its mapping is near enough.
    if (index >= children.size()) break;
    found = children[index];
  }
  return key && !found.key.empty() ? found.key.data() : found.text.data();
}

class JsonReader {
 public:
  JsonReader(const DocumentRequest& request, TextPart part)
      : request_(request), text_(part.text), lines_(part.text, part.first_line) {}

  std::optional<absl::Status> Read() {
    std::string_view rest = text_;
    SkipJsonSpace(rest);
    for (size_t values = 0; !rest.empty(); ++values) {
      // What follows a single value may still be YAML, such as "--- {a: b}".
      if (values < 2 && !rest.starts_with('{') && !rest.starts_with('[')) return std::nullopt;
      const std::string_view from = rest;
      if (!ReadOne(rest)) {
        if (!status_.ok()) return status_;
        // YAML cannot have two values in a row, so only the first may be a flow mapping.
        return values == 0 ? std::nullopt : std::optional(Diagnose(from));
      }
      for (SkipJsonSpace(rest); rest.starts_with('#'); SkipJsonSpace(rest)) {
        rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Json> ReadAnswer(const ApiObjectTaker& take) {
    std::string_view rest = text_;
    std::vector<JsonPiece> objects;
    const auto members = TakeJsonChildren(rest, &objects);
    SkipJsonSpace(rest);
    if (!members || !rest.empty()) return absl::DataLossError("bad JSON: it is cut short or malformed");
    Json answer = Json::Object();
    for (const JsonPiece& member : *members) {
      if (member.key.empty()) return absl::DataLossError("bad JSON: it is not an object");
      if (member.key == "\"object\"") {
        objects.push_back(member);
      } else if (member.key != "\"items\"" || !member.text.starts_with('[')) {
        absl::StatusOr<Json> value = ParseAlone(member.text);
        if (!value.ok()) return absl::DataLossError(Cat("bad JSON: ", value.status().message()));
        answer[member.bare_key()] = *std::move(value);
      }
    }
    for (const JsonPiece& piece : objects) {
      absl::StatusOr<Json> object = ParseAlone(piece.text);
      const absl::Status fault = object.status();
      take(fault.ok() ? *std::move(object) : OnlyStringsOf(piece.text), fault);
    }
    return answer;
  }

 private:
  absl::StatusOr<Json> ParseAlone(std::string_view json) {
    Value root;
    if (Parse(json, json, root)) return Json::CopyOf(root);
    if (status_.ok()) Refuse(json, kNotJson);
    return std::exchange(status_, absl::OkStatus());
  }

  Json OnlyStringsOf(std::string_view json) {
    Json object = Json::Object();
    for (JsonPiece member : TakeJsonChildren(json).value_or(std::vector<JsonPiece>())) {
      if (member.key != "\"metadata\"" && member.key != "\"spec\"" && member.key != "\"status\"") continue;
      for (const JsonPiece& field : TakeJsonChildren(member.text).value_or(std::vector<JsonPiece>())) {
        if (field.text.starts_with('"'))
          object[member.bare_key()][field.bare_key()] = ParseAlone(field.text).value_or(Json());
      }
    }
    return object;
  }

  // These return false with an OK status if the text is not JSON.
  bool ReadOne(std::string_view& rest) {
    const char* begin = rest.data();
    std::vector<JsonPiece> items;
    const auto children = TakeJsonChildren(rest, request_.objects ? &items : nullptr);
    if (!children) return false;
    const std::string_view whole(begin, rest.data());
    if (request_.objects && whole.starts_with('[')) return VisitItems(*children, {}, {}) && Visit("[]", whole, {}, {});
    if (items.empty()) return Visit(whole, whole, {}, {});

    const std::string list = Cat(std::string_view(begin, items.front().text.data()),
                                 std::string_view(items.back().text.data() + items.back().text.size(), rest.data()));
    Value root;
    if (!Parse(list, whole, root)) return false;
    return VisitItems(items, std::string(root["apiVersion"].text), std::string(root["kind"].text)) &&
           Visit(list, whole, {}, {});
  }

  bool VisitItems(const std::vector<JsonPiece>& items, const std::string& api_version, const std::string& kind) {
    if (items.size() > kMaxObjects) return Refuse(items[kMaxObjects].text, TooManyCause());
    return std::ranges::all_of(items,
                               [&](const JsonPiece& item) { return Visit(item.text, item.text, api_version, kind); });
  }

  // `origin` is where `json` lies in the text. They differ only for a list, which is parsed without its items.
  bool Visit(std::string_view json, std::string_view origin, std::string_view api_version, std::string_view kind) {
    Value root;
    if (!Parse(json, origin, root)) return false;
    const auto locate = [this, &origin](std::span<const Value* const> chain, bool key) {
      return lines_.At(FindInJson(origin, chain, key));
    };
    status_ = request_.visit({root, api_version, kind, builder_.TakeRepeats(), locate});
    return status_.ok();
  }

  bool Parse(std::string_view json, std::string_view origin, Value& root) {
    // Indentation does not count: deep in a list it can be most of the text.
    if (request_.objects && json.size() > kMaxUnparsedObjectBytes &&
        static_cast<size_t>(std::ranges::count_if(json, [](unsigned char c) { return c > ' '; })) >
            kMaxUnparsedObjectBytes) {
      return Refuse(origin, TooLargeCause());
    }
    // simdjson reads a little past the end, so it must copy what is not followed by more of the text.
    const bool padded = json.data() == origin.data() &&
                        json.data() - text_.data() + json.size() + simdjson::SIMDJSON_PADDING <= text_.size();
    simdjson::dom::element element;
    simdjson::error_code error = parser_.parse(json.data(), json.size(), !padded).get(element);
    if (error == simdjson::DEPTH_ERROR) return Refuse(origin, TooDeepCause());
    if (error == simdjson::MEMALLOC) throw std::bad_alloc();
    if (error != simdjson::SUCCESS) {
      const std::string readable = WithHugeIntegersAsReals(json);
      if (readable.size() != json.size()) error = parser_.parse(readable.data(), readable.size(), true).get(element);
    }
    if (error != simdjson::SUCCESS) return false;
    builder_.Rewind({});
    return Convert(element, 1, root) || Refuse(origin, TooDeepCause());
  }

  bool Refuse(std::string_view origin, std::string_view cause) {
    status_ = ErrorAt(request_.source, lines_.At(origin.data()), cause);
    return false;
  }

  // False if it is nested too deeply.
  bool Convert(simdjson::dom::element element, int depth, Value& value) {
    using simdjson::dom::element_type;
    switch (element.type()) {
      case element_type::OBJECT:
      case element_type::ARRAY:
        return depth <= kMaxNesting && ConvertCollection(element, depth, value);
      case element_type::STRING:
        return Set(value, Value::Type::kString, element.get_string().value_unsafe());
      case element_type::BOOL:
        return Set(value, Value::Type::kBool, element.get_bool().value_unsafe() ? "true" : "false");
      case element_type::INT64:
        return Set(value, Value::Type::kNumber, builder_.Keep(Cat(element.get_int64().value_unsafe())));
      case element_type::UINT64:
        return Set(value, Value::Type::kNumber, builder_.Keep(Cat(element.get_uint64().value_unsafe())));
      case element_type::DOUBLE:
        return Set(value, Value::Type::kNumber, builder_.Keep(SpellNumber(element.get_double().value_unsafe())));
      default:  // Null. Later simdjsons have a type for huge integers, but use it only on request.
        return true;
    }
  }

  static bool Set(Value& value, Value::Type type, std::string_view text) {
    value.type = type;
    value.text = text;
    return true;
  }

  bool ConvertCollection(simdjson::dom::element element, int depth, Value& value) {
    const size_t opened = builder_.Open();
    const auto push = [&](std::string_view key, simdjson::dom::element content) {
      Value child{.key = key};
      if (!Convert(content, depth + 1, child)) return false;
      builder_.Push(child);
      return true;
    };
    if (element.is_object()) {
      value.type = Value::Type::kObject;
      const simdjson::dom::object members = element.get_object().value_unsafe();
      for (const auto member : members) {
        if (!push(member.key, member.value)) return false;
      }
    } else {
      value.type = Value::Type::kArray;
      const simdjson::dom::array items = element.get_array().value_unsafe();
      for (const auto item : items) {
        if (!push({}, item)) return false;
      }
    }
    builder_.Close(opened, value);
    return true;
  }

  // simdjson does not say where a fault is; libyaml, which reads nearly all JSON, does.
  absl::Status Diagnose(std::string_view from) {
    const Position position = lines_.At(from.data());
    std::string_view rest = from;
    if (TakeJsonChildren(rest)) from.remove_suffix(rest.size());
    const auto ignore = [](const Document&) { return absl::OkStatus(); };
    size_t alias_budget = kMaxAliasBytes;
    const absl::Status status =
        ReadYamlDocuments({from, request_.source, true, ignore}, {from, position.line}, alias_budget);
    return status.ok() ? ErrorAt(request_.source, position, kNotJson) : status;
  }

  const DocumentRequest& request_;
  const std::string_view text_;
  LineCounter lines_;
  simdjson::dom::parser parser_;
  TreeBuilder builder_;
  absl::Status status_;
};

}  // namespace

std::optional<absl::Status> ReadJsonDocuments(const DocumentRequest& request, TextPart part) {
  return JsonReader(request, part).Read();
}

absl::StatusOr<Json> ReadApiAnswer(std::string_view text, const ApiObjectTaker& take) {
  const DocumentRequest request = {text, "answer"};
  return JsonReader(request, {text}).ReadAnswer(take);
}

}  // namespace berth::schema
