// How RocksDB is set up. Its defaults suit a large server, and lose data in several ways.
#pragma once

#include <rocksdb/db.h>

#include <memory>
#include <string>
#include <vector>

namespace berth::storage {

rocksdb::DBOptions DatabaseOptions();
// In the order of Family.
std::vector<rocksdb::ColumnFamilyDescriptor> FamilyDescriptors();

// DB::Open or DB::OpenForReadOnly, in one form for every release of RocksDB.
rocksdb::Status OpenRocksDb(const rocksdb::DBOptions& options, const std::string& path,
                            const std::vector<rocksdb::ColumnFamilyDescriptor>& families, bool read_only,
                            std::vector<rocksdb::ColumnFamilyHandle*>& handles, std::unique_ptr<rocksdb::DB>& db);

}  // namespace berth::storage
