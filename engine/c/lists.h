// Answers that are JSON arrays.
#pragma once

#include <absl/strings/str_join.h>

#include "engine/c/bridge.h"
#include "schema/json/json.h"

namespace berth::c {

inline std::string Quoted(const std::string& text) { return schema::Json(text).ToJson(); }

// `spell` gives an item's JSON.
template <typename Item, typename Spell>
std::string ArrayOf(const std::vector<Item>& items, Spell spell) {
  return Cat("[", absl::StrJoin(items, ",", [&](std::string* out, const Item& item) { *out += spell(item); }), "]");
}

template <typename Item, typename Spell>
absl::Status HandOverArray(const absl::StatusOr<std::vector<Item>>& items, char** json, Spell spell) {
  return items.ok() ? HandOver(ArrayOf(*items, spell), json) : items.status();
}

}  // namespace berth::c
