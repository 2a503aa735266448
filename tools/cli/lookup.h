// A list that is searched many times, by several keys.
#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace berth::cli {

template <typename Item>
class Lookup {
 public:
  using KeyOf = std::string (*)(const Item&);
  // The items for which `key_of` gives `key`. An empty key matches none.
  struct Match {
    KeyOf key_of;
    std::string key;
  };

  explicit Lookup(std::vector<Item> items) : items_(std::move(items)) {}

  const std::vector<Item>& all() const { return items_; }

  // In the list's order. Only the first search with each `key_of` reads the whole list.
  std::vector<Item> AnyOf(const std::vector<Match>& matches) {
    std::vector<size_t> positions;
    for (const Match& match : matches) {
      const Index& index = IndexBy(match.key_of);
      if (const auto found = index.find(match.key); found != index.end()) {
        positions.insert(positions.end(), found->second.begin(), found->second.end());
      }
    }
    std::ranges::sort(positions);
    positions.erase(std::unique(positions.begin(), positions.end()), positions.end());
    std::vector<Item> chosen;
    chosen.reserve(positions.size());
    for (const size_t position : positions) chosen.push_back(items_[position]);
    return chosen;
  }

  std::vector<Item> Where(KeyOf key_of, std::string key) { return AnyOf({Match{key_of, std::move(key)}}); }

 private:
  using Index = std::unordered_map<std::string, std::vector<size_t>>;

  const Index& IndexBy(KeyOf key_of) {
    const auto [entry, is_new] = indexes_.try_emplace(key_of);
    for (size_t i = 0; is_new && i < items_.size(); ++i) {
      if (std::string key = key_of(items_[i]); !key.empty()) entry->second[std::move(key)].push_back(i);
    }
    return entry->second;
  }

  std::vector<Item> items_;
  std::map<KeyOf, Index> indexes_;
};

}  // namespace berth::cli
