// The read-only tree into which both YAML and JSON are parsed, one object at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "schema/json/json.h"

namespace berth::schema {

// Counted from 1. Zero in a tree made from JSON; see Document::locate.
struct Position {
  uint32_t line = 0;
  uint32_t column = 0;
};

struct Value {
  using Type = Json::Type;

  Type type = Type::kNull;
  // Its mapping had this key more than once, and this is the last.
  bool repeated = false;
  uint32_t size = 0;
  // Shared between an anchor and its aliases.
  const Value* children = nullptr;
  // Its key in the mapping that holds it.
  std::string_view key;
  // A string's value, or a number's or a boolean's JSON spelling.
  std::string_view text;
  Position position;
  Position key_position;

  bool is_null() const { return type == Type::kNull; }
  bool is_string() const { return type == Type::kString; }
  bool is_array() const { return type == Type::kArray; }
  bool is_object() const { return type == Type::kObject; }
  bool is_true() const { return type == Type::kBool && text == "true"; }

  const Value* begin() const { return children; }
  const Value* end() const { return children + size; }

  // Both give kAbsentValue if there is no such member or item.
  const Value& operator[](std::string_view name) const;
  const Value& item(size_t index) const;
};

inline constexpr Value kAbsentValue;

// Most keys differ in length or in their first byte, and testing those first saves a call of memcmp.
inline bool SameKey(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || a[0] == b[0]) && a == b;
}

inline const Value& Value::operator[](std::string_view name) const {
  if (!is_object()) return kAbsentValue;
  for (const Value& member : *this) {
    if (SameKey(member.key, name)) return member;
  }
  return kAbsentValue;
}

inline const Value& Value::item(size_t index) const {
  return is_array() && index < size ? children[index] : kAbsentValue;
}

void AppendJson(const Value& value, std::string& out);
std::string JsonOf(const Value& value);

// Whole numbers are spelt as integers, so that 1.0 and 1 are the same manifest.
std::string SpellNumber(double number);

// Builds trees from the leaves up, in memory that the next object reuses.
class TreeBuilder {
 public:
  struct Mark {
    size_t block = 0;
    size_t used = 0;
  };

  std::string_view Keep(std::string_view text);

  // A collection's children are pushed between Open and Close.
  size_t Open() const { return pending_.size(); }
  void Push(const Value& child) { pending_.push_back(child); }
  std::span<Value> PushedSince(size_t opened) { return std::span(pending_).subspan(opened); }
  void Close(size_t opened, Value& collection);

  // Whether any mapping has repeated a key since the last call.
  bool TakeRepeats() { return std::exchange(repeats_, false); }

  Mark mark() const { return mark_; }
  // Frees everything that was kept or closed after `mark`.
  void Rewind(Mark mark) { mark_ = mark; }

 private:
  struct Block {
    std::unique_ptr<char[]> bytes;
    size_t size = 0;
  };

  void* Allocate(size_t size);
  void DropOverriddenMembers(size_t opened);

  std::vector<Block> blocks_;
  Mark mark_;
  std::vector<Value> pending_;
  bool repeats_ = false;
};

}  // namespace berth::schema
