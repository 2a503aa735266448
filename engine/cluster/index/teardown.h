// Closing a large site is mostly freeing its pods and nodes.
#pragma once

#include <algorithm>
#include <memory>
#include <new>

namespace berth::cluster {

// Destroys the values of a hash table of unique_ptrs, which must not be used afterwards. In the table's own order each
// one is a cache miss, for the allocator too; by address, they are much as they were made.
template <typename Table>
void DestroyByAddress(Table& table) noexcept {
  using Owned = typename Table::mapped_type::element_type;
  const std::unique_ptr<Owned*[]> all(new (std::nothrow) Owned*[table.size()]);
  if (all == nullptr) return;
  Owned** end = all.get();
  for (auto& [key, owned] : table) *end++ = owned.release();
  std::sort(all.get(), end, std::less<>());
  std::for_each(all.get(), end, std::default_delete<Owned>());
}

}  // namespace berth::cluster
