// One directory of the real file system, as a RocksDB FileSystem.
//
// RocksDB's own reaches every file by its path, so after the directory had been moved it would write into whatever took
// its place. This one holds the directory open, and uses only the last part of a path. Unlike RocksDB's, it also makes
// private files, and tells a missing file from a failing disk.
#pragma once

#include <rocksdb/file_system.h>

#include <memory>
#include <string>

namespace berth::storage {

class RealDirectory : public rocksdb::FileSystem {
 public:
  // PathNotFound if it is missing. InvalidArgument if it is no directory, or may not be read.
  static rocksdb::IOStatus Open(const std::string& path, std::shared_ptr<RealDirectory>& directory);
  // Makes it if it is missing, so that it outlasts a power cut. PathNotFound if its parent is missing.
  static rocksdb::IOStatus Make(const std::string& path);

  // Takes away the access of everyone but the owner from a file, or with "." from the directory. Does nothing where
  // that cannot be done: on FAT, or to what another user owns.
  virtual void MakePrivate(const std::string& name) = 0;
};

}  // namespace berth::storage
