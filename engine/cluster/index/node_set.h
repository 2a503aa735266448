// Sets of nodes, by their slots in the node table.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
#include <vector>

namespace berth::cluster {

using Slot = uint32_t;
inline constexpr Slot kNoSlot = UINT32_MAX;

// A bitset. Words past its end are zero.
class NodeSet {
 public:
  // The slot that it points at may be erased from the set.
  class Iterator {
   public:
    explicit Iterator(std::span<const uint64_t> words) : words_(words), bits_(words.empty() ? 0 : words[0]) { Skip(); }
    Slot operator*() const { return index_ * 64 + std::countr_zero(bits_); }
    Iterator& operator++() {
      bits_ &= bits_ - 1;
      Skip();
      return *this;
    }
    bool operator==(std::default_sentinel_t) const { return bits_ == 0; }

   private:
    void Skip() {
      while (bits_ == 0 && ++index_ < words_.size()) bits_ = words_[index_];
    }

    std::span<const uint64_t> words_;
    uint64_t bits_;
    size_t index_ = 0;
  };

  Iterator begin() const { return Iterator(words_); }
  std::default_sentinel_t end() const { return {}; }

  bool contains(Slot slot) const { return slot / 64 < words_.size() && (words_[slot / 64] >> (slot % 64) & 1) != 0; }
  bool empty() const { return begin() == end(); }
  size_t size() const {
    size_t count = 0;
    for (const uint64_t word : words_) count += word == UINT64_MAX ? 64 : std::popcount(word);
    return count;
  }
  bool HasSeveral() const { return !empty() && ++begin() != end(); }
  bool Intersects(const NodeSet& other) const {
    for (size_t i = 0; i < Shared(other); ++i) {
      if ((words_[i] & other.words_[i]) != 0) return true;
    }
    return false;
  }

  void Insert(Slot slot) {
    Grow(slot / 64 + 1);
    words_[slot / 64] |= uint64_t{1} << (slot % 64);
  }
  void Erase(Slot slot) {
    if (slot / 64 < words_.size()) words_[slot / 64] &= ~(uint64_t{1} << (slot % 64));
  }
  void Assign(Slot slot, bool member) { member ? Insert(slot) : Erase(slot); }
  void Clear() { words_.clear(); }

  NodeSet& operator&=(const NodeSet& other) {
    words_.resize(Shared(other));
    for (size_t i = 0; i < words_.size(); ++i) words_[i] &= other.words_[i];
    return *this;
  }
  NodeSet& operator|=(const NodeSet& other) {
    Grow(other.words_.size());
    for (size_t i = 0; i < other.words_.size(); ++i) words_[i] |= other.words_[i];
    return *this;
  }
  NodeSet& operator-=(const NodeSet& other) {
    for (size_t i = 0, end = Shared(other); i < end; ++i) words_[i] &= ~other.words_[i];
    return *this;
  }
  friend NodeSet operator&(NodeSet a, const NodeSet& b) { return std::move(a &= b); }
  friend NodeSet operator-(NodeSet a, const NodeSet& b) { return std::move(a -= b); }

  std::span<const uint64_t> words() const { return words_; }
  std::span<uint64_t> words() { return words_; }

 private:
  size_t Shared(const NodeSet& other) const { return std::min(words_.size(), other.words_.size()); }
  void Grow(size_t words) {
    if (words_.size() < words) words_.resize(words);
  }

  std::vector<uint64_t> words_;
};

// The nodes that share a label, a taint or an image. Most such groups are a single node, so only large ones pay for
// a bitset.
class NodeGroup {
 public:
  const std::vector<Slot>& slots() const { return slots_; }

  void Insert(Slot slot) {
    slots_.push_back(slot);
    if (slots_.size() == kLarge) {
      for (const Slot member : slots_) bits_.Insert(member);
    } else if (large()) {
      bits_.Insert(slot);
    }
  }
  void Erase(Slot slot) {
    slots_.erase(std::find(slots_.begin(), slots_.end(), slot));
    large() ? bits_.Erase(slot) : bits_.Clear();
  }

  void AddTo(NodeSet& set) const {
    if (large()) {
      set |= bits_;
    } else {
      for (const Slot slot : slots_) set.Insert(slot);
    }
  }
  void RemoveFrom(NodeSet& set) const {
    if (large()) {
      set -= bits_;
    } else {
      for (const Slot slot : slots_) set.Erase(slot);
    }
  }
  bool Intersects(const NodeSet& set) const {
    if (large()) return bits_.Intersects(set);
    return std::any_of(slots_.begin(), slots_.end(), [&](Slot slot) { return set.contains(slot); });
  }

 private:
  static constexpr size_t kLarge = 32;
  bool large() const { return slots_.size() >= kLarge; }

  std::vector<Slot> slots_;
  NodeSet bits_;
};

}  // namespace berth::cluster
