// Where RocksDB keeps the commits that are not yet in tables.
#pragma once

#include <rocksdb/memtablerep.h>

#include <memory>

namespace berth::storage {

// RocksDB's skip list, but records are put in order only when they are first read, which for most is at a flush, on
// another thread.
//
// Placing 10,000 pods takes about 250 ms and commits 50,000 records. Those commits take 35 ms with this, 100 ms with
// RocksDB's own list, and 72 ms with that list, sorted batches and insert hints (storage_bench's `schedule`).
std::shared_ptr<rocksdb::MemTableRepFactory> NewLazyMemtableFactory();

}  // namespace berth::storage
