// What controllers remember that no object shows. Each declares its own tables, and reads and writes them by type.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "schema/base/text.h"

namespace berth::state {

// Notes and timers are stored under "topic/subject". The topic's name is stored, and has no slash.
struct Topic {
  std::string KeyOf(std::string_view subject) const { return Cat(name, "/", subject); }

  std::string_view name;
};

// A note as it is stored.
struct Note {
  bool operator==(const Note&) const = default;

  int64_t number = 0;
  std::string text;
};

// The value of a note that is only there or not.
struct Flag {};

// `Value` is an integer, an enum, a std::string or a Flag.
template <typename Value>
struct NoteTable : Topic {
  static Note Encode(const Value& value) {
    if constexpr (std::is_same_v<Value, Flag>) {
      return {};
    } else if constexpr (std::is_same_v<Value, std::string>) {
      return {.text = value};
    } else {
      return {.number = static_cast<int64_t>(value)};
    }
  }
  static Value Decode(const Note& note) {
    if constexpr (std::is_same_v<Value, Flag>) {
      return {};
    } else if constexpr (std::is_same_v<Value, std::string>) {
      return note.text;
    } else {
      return static_cast<Value>(note.number);
    }
  }
};

class Notes {
 public:
  template <typename Value>
  std::optional<Value> Find(const NoteTable<Value>& table, std::string_view subject) const {
    const Note* note = notes_.empty() ? nullptr : FindByKey(table.KeyOf(subject));
    return note == nullptr ? std::nullopt : std::optional(table.Decode(*note));
  }

  // Calls `visit(subject, value)` for the subjects that begin with `prefix`, in order.
  template <typename Value, typename Visitor>
  void ForEach(const NoteTable<Value>& table, std::string_view prefix, Visitor visit) const {
    if (notes_.empty()) return;
    const std::string start = table.KeyOf(prefix);
    for (auto at = notes_.lower_bound(start); at != notes_.end() && at->first.starts_with(start); ++at) {
      visit(std::string_view(at->first).substr(table.name.size() + 1), table.Decode(at->second));
    }
  }

  bool HasAny(const Topic& table) const {
    if (notes_.empty()) return false;
    const std::string start = table.KeyOf("");
    const auto first = notes_.lower_bound(start);
    return first != notes_.end() && first->first.starts_with(start);
  }

  // The first key that is not before `key`; or empty.
  std::string_view FirstKeyFrom(std::string_view key) const {
    const auto first = notes_.lower_bound(key);
    return first == notes_.end() ? std::string_view() : first->first;
  }

  const Note* FindByKey(std::string_view key) const {
    const auto found = notes_.find(key);
    return found == notes_.end() ? nullptr : &found->second;
  }

  void Set(std::string_view key, std::optional<Note> note) {
    if (note) {
      notes_.insert_or_assign(std::string(key), *std::move(note));
    } else if (const auto found = notes_.find(key); found != notes_.end()) {
      notes_.erase(found);
    }
  }

 private:
  std::map<std::string, Note, std::less<>> notes_;
};

// The objects that are terminating at berth's request, by manifest key. The value is the manifest that is to take the
// object's place, or empty.
inline constexpr NoteTable<std::string> kDeleting{{"deleting"}};
// The applied sets that hold each object, by manifest key: see intake/applied_sets.cc.
inline constexpr Topic kSetMembers{"applyset"};
// The open moves of rebalancing, by the key of the pod that moves. The value is JSON.
inline constexpr NoteTable<std::string> kMoves{{"move"}};

}  // namespace berth::state
