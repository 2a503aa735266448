// Interned strings. They are counted, so that the table shrinks as objects go.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "schema/base/text.h"

namespace berth::cluster {

class SymbolTable;

// Equal exactly if their texts are. The null symbol is not the empty string's.
class Symbol {
 public:
  Symbol() = default;
  Symbol(const Symbol& other) : Symbol(other.entry_) {}
  Symbol(Symbol&& other) noexcept : entry_(std::exchange(other.entry_, nullptr)) {}
  Symbol& operator=(Symbol other) noexcept {
    std::swap(entry_, other.entry_);
    return *this;
  }
  ~Symbol() {
    if (entry_ != nullptr && --entry_->references == 0) Drop();
  }

  explicit operator bool() const { return entry_ != nullptr; }
  bool operator==(const Symbol&) const = default;
  std::string_view text() const { return entry_ == nullptr ? std::string_view() : entry_->text; }
  // Never reused, so it may outlive the symbol in a cache's key.
  uint64_t id() const { return entry_ == nullptr ? 0 : entry_->id; }

  template <typename State>
  friend State AbslHashValue(State state, const Symbol& symbol) {
    return State::combine(std::move(state), symbol.entry_);
  }

 private:
  friend class SymbolTable;
  struct Entry {
    std::string text;
    SymbolTable* table;
    uint64_t id;
    size_t references;
  };

  explicit Symbol(Entry* entry) : entry_(entry) {
    if (entry_ != nullptr) ++entry_->references;
  }
  void Drop();

  Entry* entry_ = nullptr;
};

// Must outlive its symbols.
class SymbolTable {
 public:
  // A table that failed to grow cannot even be destroyed, so it is left behind.
  ~SymbolTable() {
    if (growing_) std::construct_at(&entries_);
  }

  Symbol Intern(std::string_view text);
  // The null symbol for empty text.
  Symbol InternOptional(std::string_view text) { return text.empty() ? Symbol() : Intern(text); }
  // The null symbol if nothing holds that text.
  Symbol Find(std::string_view text) const;
  size_t size() const { return entries_.size(); }
  // From now on nothing is found, and symbols are only destroyed.
  void BeginClosing() {
    if (!growing_) entries_.clear();
  }

 private:
  friend class Symbol;
  absl::flat_hash_map<absl::string_view, Symbol::Entry*> entries_;
  // Stays set if memory runs out while `entries_` grows. Abseil then leaves it unusable, and the symbols that the
  // exception destroys on its way must keep out of it.
  bool growing_ = false;
  uint64_t last_id_ = 0;
};

}  // namespace berth::cluster
