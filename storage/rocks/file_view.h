// The store's files as RocksDB is allowed to see them.
#pragma once

#include <rocksdb/file_system.h>

#include <cstdint>
#include <map>
#include <memory>
#include <string>

#include "storage/files/directory.h"

namespace berth::storage {

// For each log or MANIFEST that ends in something other than a sound record: its name, and where that begins.
using BadTails = std::map<std::string, uint64_t>;

// Hides bad tails and other people's files, without changing either.
class FileView : public rocksdb::FileSystemWrapper {
 public:
  static std::shared_ptr<FileView> Of(const Directory& directory, const BadTails& bad_tails);

  // The last I/O error in reading or examining a file, which it then forgets. RocksDB reports several of those as
  // corruption.
  virtual rocksdb::IOStatus TakeReadError() = 0;

  // From now on no file is created, renamed or deleted. For a database that could not be closed, and may still be at
  // work when the next writer takes the store.
  virtual void Fence() = 0;

 protected:
  using FileSystemWrapper::FileSystemWrapper;
};

}  // namespace berth::storage
