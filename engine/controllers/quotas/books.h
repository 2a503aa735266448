// What each namespace that has a quota is using. It is only a cache: one made afresh says the same.
#pragma once

#include <set>

#include "engine/controllers/quotas/charge.h"
#include "engine/state/state.h"

namespace berth::quotas {

// The key of a pod's group, and the path of its subgroup.
using GangId = std::pair<std::string, std::string>;
// Nothing if the pod names no group. It need not be stored.
std::optional<GangId> GangIdOf(const Pod& pod);

// One namespace's.
class Book {
 public:
  const Charge& total() const { return total_; }
  // How many unfinished pods name each.
  const std::map<GangId, int64_t>& gangs() const { return gangs_; }
  // Empty if there is no object with this manifest key.
  Charge ChargeOf(const std::string& key) const;

  void Set(const std::string& key, Charge charge, std::optional<GangId> gang = {});
  void Erase(const std::string& key);

 private:
  using Shared = std::map<Charge, int64_t>;
  struct Entry {
    Shared::iterator charge;
    std::optional<std::map<GangId, int64_t>::iterator> gang;
  };

  Charge total_;
  // Each distinct charge, and how many objects have it.
  Shared charges_;
  std::map<GangId, int64_t> gangs_;
  std::map<std::string, Entry> entries_;
};

class Books {
 public:
  explicit Books(const state::State& state) : state_(state) {}

  // Opens the books that these namespaces lack, in one pass over the site.
  void Open(const std::set<std::string, std::less<>>& namespaces);
  // Null if it is not open.
  const Book* Find(std::string_view namespace_name) const;
  void Close(std::string_view namespace_name) { books_.erase(std::string(namespace_name)); }
  void CloseAll() { books_.clear(); }

  // Each looks again at something that may have come, changed or gone.
  void RefreshPod(std::string_view pod_key);
  void RefreshObject(const std::string& manifest_key);

 private:
  void Enter(const Pod& pod, Book& book) const;
  void Enter(const std::string& manifest_key, Book& book) const;

  const state::State& state_;
  std::map<std::string, Book, std::less<>> books_;
};

}  // namespace berth::quotas
