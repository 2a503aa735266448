#include "schema/manifest/checker.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <array>

#include "schema/base/limits.h"
#include "schema/base/spelling.h"
#include "schema/base/text.h"

namespace berth::schema {
namespace {

// Names become parts of the store's keys, which hold at most 64 KiB. So this holds whatever an API server has accepted.
constexpr size_t kMaxAcceptedNameBytes = 4096;

std::string TooLongToKeep() { return Cat("is longer than the limit of ", kMaxAcceptedNameBytes, " bytes for a name"); }

// The values from `from` down to `target`. Searching when a message needs a path is cheaper than tracking the path of
// every valid field.
bool FindChain(const Value& from, const Value& target, std::vector<const Value*>& chain) {
  chain.push_back(&from);
  if (&from == &target ||
      std::ranges::any_of(from, [&](const Value& child) { return FindChain(child, target, chain); })) {
    return true;
  }
  chain.pop_back();
  return false;
}

std::string Printable(std::string_view text) {
  const bool plain = text.size() <= kMaxNameBytes && std::ranges::all_of(text, absl::ascii_isgraph);
  return plain ? std::string(text) : Quote(text);
}

std::string FieldPath(std::span<const Value* const> chain, bool concealed) {
  // A stray comma or line break can turn a piece of a password into a key.
  constexpr std::string_view kFieldsOfSecret =
      "apiVersion kind metadata name generateName namespace uid labels annotations ownerReferences creationTimestamp "
      "deletionTimestamp data stringData type items";
  std::string path;
  for (size_t i = 1; i < chain.size(); ++i) {
    const std::string_view key = chain[i]->key;
    if (chain[i - 1]->is_array()) {
      path += Cat("[", chain[i] - chain[i - 1]->begin(), "]");
    } else if (concealed && !IsOneOf(key, kFieldsOfSecret)) {
      path += path.empty() ? "*" : ".*";
    } else if (key.empty() || key.find_first_of("./ ") != std::string_view::npos) {
      path += Cat("[", Quote(key), "]");
    } else {
      path += Cat(path.empty() ? "" : ".", Printable(key));
    }
  }
  return path;
}

// Goes as far down a dotted path as there are values, and leaves the rest of it in `path`.
const Value& Descend(const Value& from, std::string_view& path) {
  const Value* at = &from;
  while (!path.empty()) {
    const std::string_view key = path.substr(0, path.find('.'));
    const Value& next = (*at)[key];
    if (&next == &kAbsentValue) break;
    at = &next;
    path.remove_prefix(std::min(path.size(), key.size() + 1));
  }
  return *at;
}

std::string_view TypeInWords(Value::Type type) {
  constexpr std::string_view kWords[] = {"null", "true or false", "a number", "a string", "a list", "a mapping"};
  return kWords[static_cast<size_t>(type)];
}

std::string ValueInWords(const Value& value) {
  if (value.is_string()) return Cat("the string ", Quote(value.text));
  if (value.type == Value::Type::kNumber) return Cat("the number ", value.text);
  return value.type == Value::Type::kBool ? Cat("the boolean ", value.text) : std::string(TypeInWords(value.type));
}

}  // namespace

void Checker::Begin(const Document& document, const Value& object) {
  document_ = &document;
  object_ = &object;
  unknown_field_.clear();
  concealed_ = false;
  SetSubject({});
}

void Checker::SetSubject(std::string_view kind, std::string_view namespace_name, std::string_view name) {
  kind_ = kind;
  namespace_name_ = namespace_name;
  name_ = name;
}

Position Checker::PositionOfObject() const {
  if (!document_->locate) return object_->position;
  // Finding an item of a list within a list would read all that comes before it, so it is given its document's place.
  return document_->locate(std::array{&document_->root}, false);
}

std::string Checker::Describe(const Value& at, bool key, std::string_view further_path, std::string_view cause) const {
  std::vector<const Value*> chain;
  FindChain(document_->root, *object_, chain);
  const size_t above_object = chain.size() - 1;
  chain.pop_back();
  if (!FindChain(*object_, at, chain)) chain.push_back(object_);

  // Point at a list's or a mapping's key, since comments may put its first entry many lines lower.
  const Value& found = *chain.back();
  key = (key || found.size > 0) && chain.size() > 1 && chain[chain.size() - 2]->is_object();
  const Position position = document_->locate ? document_->locate(chain, key)
                            : key             ? found.key_position
                                              : found.position;
  std::string message = PlaceIn(source_, position) + ": ";
  if (!kind_.empty()) {
    const std::string owner = namespace_name_.empty() ? "" : Printable(namespace_name_) + "/";
    message += Cat(kind_, name_.empty() ? "" : Cat(" ", owner, Printable(name_)), ": ");
  }
  std::string path = FieldPath(std::span(chain).subspan(above_object), concealed_);
  if (!further_path.empty()) path += Cat(path.empty() ? "" : ".", further_path);
  return Cat(message, path, path.empty() ? "" : ": ", cause);
}

void Checker::Record(const Value& at, bool key, std::string_view further_path, std::string_view cause) {
  if (!ok()) return;
  status_ =
      absl::InvalidArgumentError(Describe(at, key, further_path, cause) + (further_path.empty() ? "" : unknown_field_));
}

void Checker::Fail(const Value& at, std::string_view cause) {
  if (!waived_) Record(at, false, {}, cause);
}

void Checker::FailKey(const Value& member, std::string_view cause) {
  if (!waived_) Record(member, true, {}, cause);
}

void Checker::Fail(const Value& parent, std::string_view path, std::string_view cause) {
  const Value& at = Descend(parent, path);
  if (!waived_) Record(at, false, path, cause);
}

bool Checker::RoomForWarning() {
  if (warnings_.size() >= kMaxWarnings) ++warnings_left_out_;
  return ok() && warnings_left_out_ == 0;
}

void Checker::Warn(const Value& at, std::string_view cause) {
  if (RoomForWarning()) warnings_.push_back(Describe(at, true, {}, cause));
}

void Checker::WarnUnknownField(const Value& member, std::string_view hint) {
  if (unknown_field_.empty() && !concealed_)
    unknown_field_ = Cat(" (", Quote(member.key), " is an unknown field", hint, ")");
  Warn(member, Cat("unknown field, ignored", hint));
}

void Checker::NoteNearMiss(const Value& member, std::string_view hint) {
  if (strictness_ != Strictness::kStrict) return WarnUnknownField(member, hint);
  FailKey(member, Cat("unknown field", hint));
}

void Checker::WarnOfRepeatedKeys(const Value& value) {
  for (const Value& child : value) {
    if (child.repeated) Warn(child, "given more than once; the last one counts");
    WarnOfRepeatedKeys(child);
  }
}

std::vector<std::string> Checker::TakeWarnings() {
  if (warnings_left_out_ > 0) warnings_.push_back(Cat(source_, ": and ", warnings_left_out_, " more warnings"));
  return std::move(warnings_);
}

const Value& Checker::Require(const Value& parent, std::string_view path) {
  const Value& at = Descend(parent, path);
  const bool empty = at.is_null() || (at.is_string() && at.text.empty()) || (at.is_array() && at.size == 0);
  if (path.empty() && !empty) return at;
  Record(at, false, path, path.empty() ? "must not be empty" : "is required");
  return kAbsentValue;
}

std::string Checker::Shown(std::string_view text) const { return concealed_ ? "this" : Quote(text); }

void Checker::FailType(const Value& value, Value::Type type) {
  std::string_view hint;
  if (type == Value::Type::kString && !value.text.empty()) {
    hint = value.type == Value::Type::kBool
               ? "; put it in quotes, since YAML takes y, n, yes, no, on and off for booleans too"
               : "; put it in quotes";
  }
  if (type == Value::Type::kArray && value.is_object()) hint = "; is a \"- \" missing?";
  Refuse(value, Cat("must be ", TypeInWords(type), ", not ",
                    concealed_ ? std::string(TypeInWords(value.type)) : ValueInWords(value), hint));
}

std::string_view Checker::Name(const Value& value, const NameForm& form) {
  const std::string_view text = Text(value);
  if (waived_ && text.size() > kMaxAcceptedNameBytes) Refuse(value, TooLongToKeep());
  if (!waived_ && !text.empty() && !form.accepts(text)) Fail(value, Cat(Shown(text), " is not ", form.description));
  return text;
}

void Checker::CheckKey(const Value& member, const NameForm& form) {
  if (waived_ && member.key.size() > kMaxAcceptedNameBytes) Record(member, true, {}, TooLongToKeep());
  if (!waived_ && !form.accepts(member.key)) FailKey(member, Cat(Shown(member.key), " is not ", form.description));
}

std::string_view Checker::Choice(const Value& value, std::string_view words) {
  const std::string_view text = Text(value);
  if (text.empty() || IsOneOf(text, words)) return text;
  Refuse(value, Cat(Quote(text), " is not one of ", absl::StrReplaceAll(ToAbsl(words), {{" ", ", "}}),
                    Suggestion(text, words)));
  return {};
}

std::optional<bool> Checker::Boolean(const Value& value) {
  return Is(value, Value::Type::kBool) ? std::optional(value.is_true()) : std::nullopt;
}

std::optional<int64_t> Checker::Integer(const Value& value, int64_t least, int64_t most) {
  if (!Is(value, Value::Type::kNumber)) return std::nullopt;
  int64_t number = 0;
  if (absl::SimpleAtoi(ToAbsl(value.text), &number) && number >= least && number <= most) return number;
  Refuse(value, Cat("must be a whole number from ", least, " to ", most, ", not ", value.text));
  return std::nullopt;
}

template <typename T>
std::optional<T> Checker::Unwrap(const Value& value, const absl::StatusOr<T>& result) {
  if (result.ok()) return *result;
  Refuse(value, concealed_ ? "is not valid" : ToStd(result.status().message()));
  return std::nullopt;
}

std::optional<Quantity> Checker::Amount(const Value& value, bool milli) {
  if (value.is_null()) return std::nullopt;
  if (!value.is_string() && value.type != Value::Type::kNumber) {
    Refuse(value, Cat("must be a quantity, not ", ValueInWords(value)));
    return std::nullopt;
  }
  const std::optional<Quantity> amount = Unwrap(value, ParseQuantity(value.text, milli));
  if (!amount || amount->value >= 0) return amount;
  Refuse(value, Cat(Quote(value.text), " must not be negative"));
  return std::nullopt;
}

std::optional<int64_t> Checker::Timestamp(const Value& value) {
  return Is(value, Value::Type::kString) ? Unwrap(value, ParseTimestamp(value.text)) : std::nullopt;
}

std::optional<int64_t> Checker::DurationMs(const Value& value) {
  if (value.is_null() || (value.text.empty() && !Is(value, Value::Type::kString))) return std::nullopt;
  const std::optional<int64_t> duration = Unwrap(value, ParseDurationMs(value.text));
  if (duration.value_or(0) < 0) Fail(value, "must not be negative");
  return duration;
}

}  // namespace berth::schema
