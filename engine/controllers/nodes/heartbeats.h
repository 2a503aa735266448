// The watched nodes, in the order in which they were last heard from. It is kept in memory alone.
#pragma once

#include <cstdint>
#include <list>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace berth::controllers {

class Heartbeats {
 public:
  // False if the node is not listed.
  bool Renew(std::string_view node, int64_t now_ms) {
    const auto found = by_node_.find(node);
    if (found == by_node_.end()) return false;
    found->second->at_ms = now_ms;
    beats_.splice(beats_.end(), beats_, found->second);
    return true;
  }
  void Add(std::string_view node, int64_t now_ms) {
    const auto beat = beats_.insert(beats_.end(), {std::string(node), now_ms});
    by_node_.emplace(beat->node, beat);
  }
  void Remove(std::string_view node) {
    if (const auto entry = by_node_.extract(node)) beats_.erase(entry.mapped());
  }

  bool contains(std::string_view node) const { return by_node_.contains(node); }
  std::optional<int64_t> oldest_ms() const {
    return beats_.empty() ? std::nullopt : std::optional(beats_.front().at_ms);
  }
  const std::string& oldest() const { return beats_.front().node; }

 private:
  struct Beat {
    std::string node;
    int64_t at_ms;
  };

  std::list<Beat> beats_;
  std::unordered_map<std::string_view, std::list<Beat>::iterator> by_node_;
};

}  // namespace berth::controllers
