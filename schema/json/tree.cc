#include "schema/json/tree.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <unordered_set>

#include "schema/base/spelling.h"

namespace berth::schema {
namespace {

bool HasRepeatedKey(std::span<const Value> members) {
  if (members.size() > 24) {
    std::unordered_set<std::string_view> keys(members.size());
    return !std::ranges::all_of(members, [&](const Value& member) { return keys.insert(member.key).second; });
  }
  for (size_t i = 1; i < members.size(); ++i) {
    for (size_t j = 0; j < i; ++j) {
      if (SameKey(members[i].key, members[j].key)) return true;
    }
  }
  return false;
}

}  // namespace

void AppendJson(const Value& value, std::string& out) {
  if (value.is_string()) return AppendQuoted(value.text, out);
  if (!value.is_array() && !value.is_object()) {
    out += value.is_null() ? "null" : value.text;
    return;
  }
  out += value.is_array() ? '[' : '{';
  for (const Value& child : value) {
    if (&child != value.begin()) out += ',';
    if (value.is_object()) {
      AppendQuoted(child.key, out);
      out += ':';
    }
    AppendJson(child, out);
  }
  out += value.is_array() ? ']' : '}';
}

std::string JsonOf(const Value& value) {
  std::string json;
  AppendJson(value, json);
  return json;
}

std::string SpellNumber(double number) {
  if (std::abs(number) < 9e18 && number == std::trunc(number)) return std::to_string(static_cast<int64_t>(number));
  char digits[32];
  return {digits, std::to_chars(digits, std::end(digits), number).ptr};
}

void* TreeBuilder::Allocate(size_t size) {
  size = (size + alignof(Value) - 1) / alignof(Value) * alignof(Value);
  if (!blocks_.empty() && mark_.used + size > blocks_[mark_.block].size) mark_ = {mark_.block + 1, 0};
  if (mark_.block == blocks_.size()) blocks_.emplace_back();
  Block& block = blocks_[mark_.block];
  if (!block.bytes || block.size < size) {
    block.size = std::max<size_t>(size, 32 << 10);
    block.bytes = std::make_unique_for_overwrite<char[]>(block.size);
  }
  return block.bytes.get() + std::exchange(mark_.used, mark_.used + size);
}

std::string_view TreeBuilder::Keep(std::string_view text) {
  auto* copy = static_cast<char*>(Allocate(text.size()));
  std::ranges::copy(text, copy);
  return {copy, text.size()};
}

void TreeBuilder::DropOverriddenMembers(size_t opened) {
  std::unordered_set<std::string_view> seen;
  std::unordered_set<std::string_view> repeated;
  size_t kept = pending_.size();
  for (size_t i = pending_.size(); i-- > opened;) {
    if (seen.insert(pending_[i].key).second) {
      pending_[--kept] = pending_[i];
    } else {
      repeated.insert(pending_[i].key);
    }
  }
  pending_.erase(pending_.begin() + opened, pending_.begin() + kept);
  for (Value& member : std::span(pending_).subspan(opened)) member.repeated = repeated.contains(member.key);
  repeats_ = true;
}

void TreeBuilder::Close(size_t opened, Value& collection) {
  if (collection.is_object() && HasRepeatedKey(PushedSince(opened))) DropOverriddenMembers(opened);
  const std::span<const Value> children = PushedSince(opened);
  auto* copy = static_cast<Value*>(Allocate(children.size_bytes()));
  std::uninitialized_copy(children.begin(), children.end(), copy);
  collection.children = copy;
  collection.size = children.size();
  pending_.resize(opened);
}

}  // namespace berth::schema
