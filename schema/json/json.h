// An owned, editable JSON value, for composing manifests and output. Members keep their order.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::schema {

struct Value;

class Json {
 public:
  enum class Type : uint8_t { kNull, kBool, kNumber, kString, kArray, kObject };
  using Member = std::pair<std::string, Json>;

  Json() = default;
  // Implicit, so that `json["a"]["b"] = "text"` reads as it should.
  Json(bool value);
  Json(int value);
  Json(int64_t value);
  Json(uint64_t value);
  Json(double value);
  Json(const char* text);
  Json(std::string_view text);
  Json(std::string text);
  static Json Array();
  static Json Object(std::initializer_list<Member> members = {});

  // One JSON or YAML document.
  static absl::StatusOr<Json> Parse(std::string_view text);
  // A copy of a parsed tree; see tree.h.
  static Json CopyOf(const Value& value);

  Type type() const { return type_; }
  bool is_null() const { return type_ == Type::kNull; }
  // A string's value, or a number's or a boolean's spelling; otherwise empty.
  const std::string& text() const { return text_; }
  bool AsBool() const;
  int64_t AsInt(int64_t otherwise = 0) const;
  const std::vector<Json>& items() const { return items_; }
  std::vector<Json>& items() { return items_; }
  const std::vector<Member>& members() const { return members_; }

  // The member, or null if there is none.
  const Json& At(std::string_view key) const;
  // Makes this an object and adds the member, as needed.
  Json& operator[](std::string_view key);
  void Erase(std::string_view key);
  // Makes this an array, as needed.
  Json& Append(Json item);

  // On one line if `indent` is 0.
  std::string ToJson(int indent = 0) const;
  std::string ToYaml() const;

 private:
  Type type_ = Type::kNull;
  std::string text_;
  std::vector<Json> items_;
  std::vector<Member> members_;
};

}  // namespace berth::schema
