// Reads typed values from a tree, and words what is wrong with them. Only the first error is kept, and every method
// gives a harmless result after one, so callers check ok() where it suits them. Null counts as absent throughout.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/base/scalars.h"
#include "schema/json/documents.h"
#include "schema/manifest/names.h"

namespace berth::schema {

inline constexpr int64_t kMinInt32 = std::numeric_limits<int32_t>::min();
inline constexpr int64_t kMaxInt32 = std::numeric_limits<int32_t>::max();

// See `strict`, `stored` and `accepted` in ReadOptions.
enum class Strictness : uint8_t { kStrict, kWarn, kStored, kAccepted };

class Checker {
 public:
  explicit Checker(std::string_view source, Strictness strictness = Strictness::kWarn)
      : source_(source), strictness_(strictness) {}

  // Field paths start from `object`, which lies in `document`.
  void Begin(const Document& document, const Value& object);
  // The views must last until the next Begin.
  void SetSubject(std::string_view kind, std::string_view namespace_name = {}, std::string_view name = {});
  Position PositionOfObject() const;
  // Until the next Begin, messages name no value and no key that the user chose. For Secrets.
  void Conceal() { concealed_ = true; }

  bool ok() const { return status_.ok(); }
  const absl::Status& status() const { return status_; }
  std::vector<std::string> TakeWarnings();

  void Fail(const Value& at, std::string_view cause);
  void FailKey(const Value& member, std::string_view cause);
  // For a field that may not be there. `path` is dotted.
  void Fail(const Value& parent, std::string_view path, std::string_view cause);
  // For what berth cannot work with, whoever has accepted it.
  void Refuse(const Value& at, std::string_view cause) { Record(at, false, {}, cause); }
  void Warn(const Value& at, std::string_view cause);
  void WarnUnknownField(const Value& member, std::string_view hint);
  // An unknown field that was surely meant for a scheduling field: an error if strict, else a warning.
  void NoteNearMiss(const Value& member, std::string_view hint);
  void WarnOfRepeatedKeys(const Value& value);

  // Whether the object was accepted before. A check that the first release of berth did not make must pass over such
  // an object, or a store that holds one could not be read again.
  bool stored() const { return strictness_ >= Strictness::kStored; }
  bool accepted() const { return strictness_ == Strictness::kAccepted; }
  // Calls `read`, whose Fail, FailKey, Name and CheckKey only repeat an API server's validation. They pass an object
  // that a server has accepted: its rules may be older or newer than berth's. A missing or unreadable value still
  // fails.
  template <typename Read>
  void AsApiServer(Read read) {
    const bool before = std::exchange(waived_, accepted());
    read();
    waived_ = before;
  }
  // Calls `read`. If that finds the first error in a stored object, forgets the error and returns true.
  template <typename Read>
  bool Forgives(Read read) {
    const bool was_ok = ok();
    read();
    if (ok() || !was_ok || !stored()) return false;
    status_ = absl::OkStatus();
    return true;
  }

  // The field at `path`, which must not be null, "" or [].
  const Value& Require(const Value& parent, std::string_view path);
  // Whether the value has that type. Any other but null is an error.
  bool Is(const Value& value, Value::Type type) {
    if (value.type != type && !value.is_null()) FailType(value, type);
    return value.type == type;
  }
  // These give kAbsentValue in place of any other type.
  const Value& List(const Value& value) { return Is(value, Value::Type::kArray) ? value : kAbsentValue; }
  const Value& Mapping(const Value& value) { return Is(value, Value::Type::kObject) ? value : kAbsentValue; }

  std::string_view Text(const Value& value) { return Is(value, Value::Type::kString) ? value.text : ""; }
  // The text, which must be empty or of that form.
  std::string_view Name(const Value& value, const NameForm& form);
  void CheckKey(const Value& member, const NameForm& form);
  // Empty, or one of the space-separated `words`.
  std::string_view Choice(const Value& value, std::string_view words);
  std::optional<bool> Boolean(const Value& value);
  std::optional<int64_t> Integer(const Value& value, int64_t least = kMinInt32, int64_t most = kMaxInt32);
  // A negative amount or duration is an error.
  std::optional<Quantity> Amount(const Value& value, bool milli);
  std::optional<int64_t> Timestamp(const Value& value);
  std::optional<int64_t> DurationMs(const Value& value);

 private:
  std::string Describe(const Value& at, bool key, std::string_view further_path, std::string_view cause) const;
  void Record(const Value& at, bool key, std::string_view further_path, std::string_view cause);
  void FailType(const Value& value, Value::Type type);
  bool RoomForWarning();
  std::string Shown(std::string_view text) const;

  template <typename T>
  std::optional<T> Unwrap(const Value& value, const absl::StatusOr<T>& result);

  std::string_view source_;
  Strictness strictness_;
  const Document* document_ = nullptr;
  const Value* object_ = nullptr;
  std::string_view kind_;
  std::string_view namespace_name_;
  std::string_view name_;
  bool concealed_ = false;
  bool waived_ = false;
  absl::Status status_;
  std::vector<std::string> warnings_;
  size_t warnings_left_out_ = 0;
  // The object's first unknown field, which may be why another is missing.
  std::string unknown_field_;
};

}  // namespace berth::schema
