#pragma once

#include <rocksdb/memtablerep.h>

#include <memory>

namespace berth::storage {

// RocksDB's skip list, but records are put in order only when they are first read. Inserting them one by one takes half
// of a large commit's time, and most are not read until a flush, on another thread.
std::shared_ptr<rocksdb::MemTableRepFactory> NewLazyMemtableFactory();

}  // namespace berth::storage
