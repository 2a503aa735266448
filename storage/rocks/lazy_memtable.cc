#include "storage/rocks/lazy_memtable.h"

#include <algorithm>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

namespace berth::storage {
namespace {

// A record begins with a varint size, the key and a sequence number. RocksDB's own decode_key calls a function that
// Debian's arm64 library does not export.
std::string_view KeyOf(rocksdb::KeyHandle record) {
  constexpr size_t kSequenceSize = 8;
  const auto* at = static_cast<const char*>(record);
  size_t size = 0;
  for (int shift = 0;; shift += 7) {
    size |= static_cast<size_t>(*at & 0x7f) << shift;
    if ((*at++ & 0x80) == 0) return {at, size - kSequenceSize};
  }
}

class LazyMemtable final : public rocksdb::MemTableRep {
 public:
  LazyMemtable(rocksdb::MemTableRep* list, rocksdb::Allocator* allocator) : MemTableRep(allocator), list_(list) {}

  rocksdb::KeyHandle Allocate(size_t size, char** buffer) override { return list_->Allocate(size, buffer); }
  void Insert(rocksdb::KeyHandle record) override {
    const std::lock_guard lock(unsorted_mutex_);
    unsorted_.push_back(record);
  }

  bool Contains(const char* key) const override { return Sorted().Contains(key); }
  void Get(const rocksdb::LookupKey& key, void* argument, bool (*found)(void*, const char*)) override {
    Sorted().Get(key, argument, found);
  }
  Iterator* GetIterator(rocksdb::Arena* arena) override { return Sorted().GetIterator(arena); }
  size_t ApproximateMemoryUsage() override { return list_->ApproximateMemoryUsage(); }

 private:
  // A snapshot's reader may be here while a commit inserts, and holds that up only to take the records. The list allows
  // any number of readers beside one inserter. It finds each record's place itself; sorting first only makes that
  // quick.
  rocksdb::MemTableRep& Sorted() const {
    const std::lock_guard only_inserter(list_mutex_);
    std::vector<std::pair<std::string_view, rocksdb::KeyHandle>> records;
    {
      const std::lock_guard lock(unsorted_mutex_);
      records.reserve(unsorted_.size());  // First, so that no record is dropped if memory runs out.
      for (const rocksdb::KeyHandle record : std::exchange(unsorted_, {})) records.emplace_back(KeyOf(record), record);
    }
    std::ranges::reverse(records);  // A key's newest version comes first.
    std::ranges::stable_sort(records, {}, [](const auto& record) { return record.first; });
    for (const auto& [key, record] : records) list_->Insert(record);
    return *list_;
  }

  const std::unique_ptr<rocksdb::MemTableRep> list_;
  mutable std::mutex list_mutex_;
  mutable std::mutex unsorted_mutex_;
  mutable std::vector<rocksdb::KeyHandle> unsorted_;
};

class LazyMemtableFactory final : public rocksdb::MemTableRepFactory {
 public:
  const char* Name() const override { return "LazyMemtable"; }

  using MemTableRepFactory::CreateMemTableRep;
  rocksdb::MemTableRep* CreateMemTableRep(const rocksdb::MemTableRep::KeyComparator& keys,
                                          rocksdb::Allocator* allocator, const rocksdb::SliceTransform* prefixes,
                                          rocksdb::Logger* logger) override {
    return new LazyMemtable(lists_.CreateMemTableRep(keys, allocator, prefixes, logger), allocator);
  }

 private:
  rocksdb::SkipListFactory lists_;
};

}  // namespace

std::shared_ptr<rocksdb::MemTableRepFactory> NewLazyMemtableFactory() {
  return std::make_shared<LazyMemtableFactory>();
}

}  // namespace berth::storage
