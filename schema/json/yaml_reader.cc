// YAML into trees. libyaml gives events; types, aliases, merge keys and limits are ours to do.
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <yaml.h>

#include <algorithm>
#include <array>
#include <unordered_map>
#include <unordered_set>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"
#include "schema/json/documents.h"
#include "schema/json/json_outline.h"
#include "schema/json/yaml_scalars.h"

namespace berth::schema {
namespace {

std::string_view YamlText(const yaml_char_t* text) { return text ? reinterpret_cast<const char*>(text) : ""; }

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

// What `text` needs at its end for its last line to be whole. kubectl reads by lines, so there a block scalar at the
// end of a file has its final newline even if the file does not.
std::string_view MissingNewline(std::string_view text) {
  const std::string_view newline = text.starts_with("\xFF\xFE")   ? std::string_view("\n\0", 2)
                                   : text.starts_with("\xFE\xFF") ? std::string_view("\0\n", 2)
                                                                  : "\n";
  return text.ends_with(newline) ? std::string_view() : newline;
}

// A hint for an error message, if lines `first` to `last`, counted from 0, show signs of having been pasted from a page
// or a chat.
std::string_view PastingHint(std::string_view text, size_t first, size_t last) {
  size_t number = 0;
  for (const absl::string_view line : absl::StrSplit(ToAbsl(text), '\n')) {
    if (number > last) break;
    if (number++ < first) continue;
    const std::string_view content = ToStd(absl::StripLeadingAsciiWhitespace(line));
    if (content.find(kNoBreakSpace) != std::string_view::npos) return "; a no-break space (U+00A0) is not a space";
    if (content.starts_with("```")) return "; remove the Markdown fence";
    if (content.starts_with("//") || content.starts_with("/*"))
      return "; JSON has no comments, and YAML's begin with #";
    if (line.substr(0, line.size() - content.size()).find('\t') != absl::string_view::npos && number - 1 == last &&
        !text.starts_with('{')) {
      return "; YAML is indented with spaces, not tabs";
    }
  }
  return "";
}

// A method that reads a value begins on its first event, ends on its last, and returns false once status_ is set.
class YamlReader {
 public:
  YamlReader(const DocumentRequest& request, TextPart part, size_t& alias_budget)
      : request_(request),
        text_(part.text),
        first_line_(part.first_line),
        alias_budget_(alias_budget),
        unread_{part.text, MissingNewline(part.text)} {}
  YamlReader(const YamlReader&) = delete;
  YamlReader& operator=(const YamlReader&) = delete;
  ~YamlReader() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }

  absl::Status Read() {
    if (text_.empty()) return absl::OkStatus();
    if (!yaml_parser_initialize(&parser_)) return absl::ResourceExhaustedError("out of memory");
    yaml_parser_set_input(&parser_, Feed, this);
    while (Next() && event_.type != YAML_STREAM_END_EVENT) {
      if (event_.type == YAML_DOCUMENT_START_EVENT && !(Next() && ReadDocument())) break;
    }
    return status_;
  }

 private:
  struct Anchor {
    Value value;
    size_t bytes = 0;
    // The levels of nesting inside it, which count again wherever an alias puts it.
    int height = 0;
  };

  // The value of a "<<", and how many of the mapping's own keys came before it.
  struct MergeKey {
    Value value;
    size_t keys_before = 0;
  };

  static int Feed(void* reader, unsigned char* buffer, size_t capacity, size_t* size) {
    auto& unread = static_cast<YamlReader*>(reader)->unread_;
    std::string_view& from = unread[0].empty() ? unread[1] : unread[0];
    *size = from.copy(reinterpret_cast<char*>(buffer), capacity);
    from.remove_prefix(*size);
    return 1;
  }

  Position PositionOf(const yaml_mark_t& mark) const {
    return {static_cast<uint32_t>(mark.line + first_line_), static_cast<uint32_t>(mark.column + 1)};
  }
  Position here() const { return PositionOf(event_.start_mark); }

  bool Refuse(Position position, std::string_view cause) {
    status_ = ErrorAt(request_.source, position, cause);
    return false;
  }

  bool Next() {
    yaml_event_delete(&event_);
    return yaml_parser_parse(&parser_, &event_) || RefuseSyntax();
  }

  bool RefuseSyntax() {
    const std::string_view problem = parser_.problem ? parser_.problem : "out of memory";
    if (parser_.error == YAML_READER_ERROR) {
      const size_t offset = std::min(parser_.problem_offset, text_.size());
      return Refuse(LineCounter(text_, first_line_).At(text_.data() + offset),
                    Cat(problem, "; the text must be UTF-8, or UTF-16 with a byte order mark"));
    }
    std::string cause = Cat("invalid YAML or JSON: ", problem);
    if (parser_.context)
      cause += Cat(" ", parser_.context, " that begins on line ", PositionOf(parser_.context_mark).line);
    const size_t line = parser_.problem_mark.line;
    cause += PastingHint(text_, line == 0 ? 0 : line - 1, line);
    // The newline that was added makes a line that the user's file does not have.
    const Position end = LineCounter(text_, first_line_).At(text_.data() + text_.size());
    const Position position = PositionOf(parser_.problem_mark);
    return Refuse(position.line == end.line + 1 && position.column == 1 ? end : position, cause);
  }

  bool Visit(const Value& root, std::string_view api_version, std::string_view kind, bool repeats_keys) {
    status_ = request_.visit({root, api_version, kind, repeats_keys});
    return status_.ok();
  }

  bool ReadDocument() {
    anchors_.clear();
    builder_.Rewind({});
    object_bytes_ = 0;
    Value root;
    if (!(AtList() ? ReadItems(builder_.Open(), root) : ReadValue(1, root))) return false;
    if (request_.objects && root.is_string()) {
      const size_t line = root.position.line - first_line_;
      return Refuse(root.position, Cat("expected a Kubernetes object, not text", PastingHint(text_, line, line)));
    }
    for (const Value& item : std::exchange(untyped_items_, {})) {
      if (!Visit(item, root["apiVersion"].text, root["kind"].text, true)) return false;
    }
    return Visit(root, {}, {}, builder_.TakeRepeats());
  }

  bool AtList() const {
    return request_.objects && event_.type == YAML_SEQUENCE_START_EVENT && !event_.data.sequence_start.anchor;
  }

  // Visits the items of a list as they are read, and leaves `list` empty. Its mapping was opened at `opened`.
  bool ReadItems(size_t opened, Value& list) {
    list = {.type = Value::Type::kArray, .position = here()};
    std::string_view api_version;
    std::string_view kind;
    for (const Value& member : builder_.PushedSince(opened)) {
      if (member.key == "apiVersion") api_version = member.text;
      if (member.key == "kind") kind = member.text;
    }
    const size_t list_bytes = object_bytes_;
    while (Next() && event_.type != YAML_SEQUENCE_END_EVENT) {
      const TreeBuilder::Mark mark = builder_.mark();
      const size_t anchors_before = anchors_defined_;
      object_bytes_ = 0;
      Value item;
      in_item_ = true;
      if (!ReadValue(1, item)) return false;
      in_item_ = false;
      // kubectl sorts keys, so a list's kind may come after the items that need it.
      const bool typed =
          (!kind.empty() || !item["kind"].is_null()) && (!api_version.empty() || !item["apiVersion"].is_null());
      if (!typed || !untyped_items_.empty()) {
        if (untyped_items_.size() == kMaxObjects) return Refuse(item.position, TooManyCause());
        untyped_items_.push_back(item);
        continue;
      }
      if (!Visit(item, api_version, kind, builder_.TakeRepeats())) return false;
      if (anchors_defined_ == anchors_before) builder_.Rewind(mark);
    }
    object_bytes_ = list_bytes;
    return status_.ok();
  }

  // Adds to a lower bound on the size of the object as compact JSON, so that a huge one is refused before it is built.
  bool Charge(size_t bytes) {
    object_bytes_ += bytes;
    return !request_.objects || object_bytes_ <= kMaxObjectBytes || Refuse(here(), TooLargeCause());
  }

  bool Reach(int depth) {
    deepest_ = std::max(deepest_, depth);
    return depth <= kMaxNesting || Refuse(here(), TooDeepCause());
  }

  bool ReadValue(int depth, Value& value) {
    if (event_.type == YAML_ALIAS_EVENT) return ReadAlias(depth, value);
    const yaml_char_t* anchor = event_.type == YAML_SCALAR_EVENT           ? event_.data.scalar.anchor
                                : event_.type == YAML_SEQUENCE_START_EVENT ? event_.data.sequence_start.anchor
                                                                           : event_.data.mapping_start.anchor;
    if (!anchor) return ReadContent(depth, value);

    const std::string name(YamlText(anchor));
    const size_t bytes_before = object_bytes_;
    const int deepest_before = std::exchange(deepest_, depth - 1);
    if (!ReadContent(depth, value)) return false;
    anchors_[name] = {value, object_bytes_ - bytes_before, deepest_ - depth};
    ++anchors_defined_;
    deepest_ = std::max(deepest_, deepest_before);
    return true;
  }

  bool ReadAlias(int depth, Value& value) {
    const std::string name(YamlText(event_.data.alias.anchor));
    const auto found = anchors_.find(name);
    // The name is not quoted: it may be a password that begins with '*'.
    if (found == anchors_.end()) {
      return Refuse(here(), "no anchor for this alias is complete before it; text that begins with * needs quotes");
    }
    const Anchor& anchor = found->second;
    if (anchor.bytes > alias_budget_) {
      return Refuse(here(), Cat("aliases expand to more than the limit of ", kMaxAliasBytes >> 20, " MiB"));
    }
    alias_budget_ -= anchor.bytes;
    value = anchor.value;
    return Reach(depth + anchor.height) && Charge(anchor.bytes);
  }

  bool ReadContent(int depth, Value& value) {
    value.position = here();
    if (event_.type == YAML_SCALAR_EVENT) return ReadScalar(value);
    if (!Reach(depth) || !Charge(2)) return false;
    return event_.type == YAML_SEQUENCE_START_EVENT ? ReadSequence(depth, value) : ReadMapping(depth, value);
  }

  bool ReadScalar(Value& value) {
    const auto& scalar = event_.data.scalar;
    std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
    if (YamlText(scalar.tag) == "tag:yaml.org,2002:binary") {
      std::string bytes;
      if (!absl::Base64Unescape(ToAbsl(text), &bytes)) return Refuse(here(), "a !!binary value must be base64");
      text = spelling_ = ValidUtf8(bytes);
    }
    const bool resolve =
        scalar.tag ? IsOneOf(YamlText(scalar.tag), YAML_INT_TAG " " YAML_FLOAT_TAG " " YAML_BOOL_TAG " " YAML_NULL_TAG)
                   : scalar.style == YAML_PLAIN_SCALAR_STYLE;
    value.type = resolve ? ResolvePlainScalar(text, spelling_) : Value::Type::kString;
    if (!value.is_string()) text = value.is_null() ? std::string_view() : spelling_;
    if (!Charge(text.size() + 1)) return false;
    value.text = builder_.Keep(text);
    return true;
  }

  bool ReadSequence(int depth, Value& value) {
    const size_t opened = builder_.Open();
    while (Next() && event_.type != YAML_SEQUENCE_END_EVENT) {
      Value item;
      if (!ReadValue(depth + 1, item)) return false;
      builder_.Push(item);
    }
    value.type = Value::Type::kArray;
    builder_.Close(opened, value);
    return status_.ok();
  }

  bool ReadMapping(int depth, Value& value) {
    const bool may_be_list = depth == 1 && !in_item_ && !event_.data.mapping_start.anchor;
    const size_t opened = builder_.Open();
    std::vector<MergeKey> merged;
    while (Next() && event_.type != YAML_MAPPING_END_EVENT) {
      const bool plain = event_.type == YAML_SCALAR_EVENT && event_.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
      Value key;
      Value member;
      if (!ReadValue(depth + 1, key)) return false;
      if (key.is_object() || key.is_array()) {
        return Refuse(key.position, "a key must be a string; if this is a {{ template }}, render it first");
      }
      // YAML does not take these for indentation, so the key would become an unknown field of an outer mapping.
      if (plain && key.text.starts_with(kNoBreakSpace))
        return Refuse(key.position, "indented with no-break spaces (U+00A0)");
      // In a flow mapping, the key and its value would together become one key.
      if (plain && key.text.find(":\xC2\xA0") != std::string_view::npos) {
        return Refuse(key.position, "a no-break space (U+00A0) after ':' is not a space");
      }
      if (!Next()) return false;
      const bool items = may_be_list && key.text == "items" && AtList();
      if (!(items ? ReadItems(opened, member) : ReadValue(depth + 1, member))) return false;
      member.key = key.is_null() ? "null" : key.text;
      member.key_position = key.position;
      if (plain && key.text == "<<") {
        merged.push_back({member, builder_.PushedSince(opened).size()});
      } else {
        builder_.Push(member);
      }
    }
    if (!status_.ok() || (!merged.empty() && !Merge(opened, merged))) return false;
    value.type = Value::Type::kObject;
    builder_.Close(opened, value);
    return true;
  }

  // As in kubectl, and unlike the YAML specification, whatever is written last wins: a "<<" overrides the keys and the
  // merges before it. Within one "<<" that has a list, the first mapping wins.
  bool Merge(size_t opened, const std::vector<MergeKey>& merged) {
    const size_t own_keys = builder_.PushedSince(opened).size();
    std::unordered_map<std::string_view, size_t> index_of;
    for (size_t i = 0; i < own_keys; ++i) index_of[builder_.PushedSince(opened)[i].key] = i;
    for (const auto& [entry, keys_before] : merged) {
      std::unordered_set<std::string_view> taken;
      for (const Value& mapping : entry.is_array() ? std::span(entry.begin(), entry.end()) : std::span(&entry, 1)) {
        if (!mapping.is_object()) return Refuse(entry.key_position, "<< takes a mapping, or a list of mappings");
        for (const Value& member : mapping) {
          if (!taken.insert(member.key).second) continue;
          const auto [found, is_new] = index_of.try_emplace(member.key, builder_.PushedSince(opened).size());
          const size_t index = found->second;
          if (is_new) {
            builder_.Push(member);
          } else if (index < keys_before || index >= own_keys) {
            builder_.PushedSince(opened)[index] = member;
          }
        }
      }
    }
    return true;
  }

  const DocumentRequest& request_;
  const std::string_view text_;
  const uint32_t first_line_;
  size_t& alias_budget_;
  std::array<std::string_view, 2> unread_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  absl::Status status_;
  TreeBuilder builder_;
  std::string spelling_;
  std::unordered_map<std::string, Anchor> anchors_;
  size_t anchors_defined_ = 0;
  // Items that cannot be visited until their list's kind has been read, and all later items, to keep the order.
  std::vector<Value> untyped_items_;
  bool in_item_ = false;
  size_t object_bytes_ = 0;
  int deepest_ = 0;
};

}  // namespace

absl::Status ReadYamlDocuments(const DocumentRequest& request, TextPart part, size_t& alias_budget) {
  return YamlReader(request, part, alias_budget).Read();
}

}  // namespace berth::schema
