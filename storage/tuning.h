// How RocksDB is set up. Its defaults suit a large server, and lose data in several ways.
#pragma once

#include <rocksdb/db.h>

#include <vector>

namespace berth::storage {

rocksdb::DBOptions DatabaseOptions();
// In the order of Family.
std::vector<rocksdb::ColumnFamilyDescriptor> FamilyDescriptors();

}  // namespace berth::storage
