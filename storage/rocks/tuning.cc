#include "storage/rocks/tuning.h"

#include <rocksdb/cache.h>
#include <rocksdb/file_checksum.h>
#include <rocksdb/table.h>

#include <limits>

#include "schema/records.h"
#include "storage/integrity/ledger.h"
#include "storage/rocks/lazy_memtable.h"

namespace berth::storage {
namespace {

constexpr size_t kKiB = 1024;
constexpr size_t kMiB = 1024 * kKiB;

// Without one RocksDB writes a LOG file, even when it only reads.
class SilentLogger final : public rocksdb::Logger {
 public:
  SilentLogger() : Logger(rocksdb::InfoLogLevel::NUM_INFO_LOG_LEVELS) {}
  void Logv(const char*, va_list) override {}
  void Logv(rocksdb::InfoLogLevel, const char*, va_list) override {}
};

}  // namespace

rocksdb::DBOptions DatabaseOptions() {
  rocksdb::DBOptions options;
  // The default mode stops at a bad record, even in the middle of a log, and reports success.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kTolerateCorruptedTailRecords;
  options.track_and_verify_wals_in_manifest = true;
  // Pinned, because each of these makes RocksDB write records of types that integrity/log_file.cc does not read.
  options.wal_compression = rocksdb::kNoCompression;
  options.recycle_log_file_num = 0;
#if ROCKSDB_MAJOR >= 10
  options.track_and_verify_wals = false;
#endif
  // The checksums of a table's blocks leave out its footer.
  options.file_checksum_gen_factory = rocksdb::GetFileChecksumGenCrc32cFactory();
  options.max_bgerror_resume_count = 0;
  // A reader keeps every table open, so a writer may delete them under it.
  options.max_open_files = -1;

  // All families are flushed together, so that each flush lets the logs be deleted. DiskStore decides when.
  options.atomic_flush = true;
  options.max_total_wal_size = std::numeric_limits<int64_t>::max();
  options.avoid_flush_during_shutdown = true;
  options.max_manifest_file_size = 256 * kKiB;
  options.allow_fallocate = false;

  options.info_log = std::make_shared<SilentLogger>();
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  options.db_host_id = "";
  options.max_file_opening_threads = 1;
  options.table_cache_numshardbits = 0;
  options.skip_stats_update_on_db_open = true;
  options.advise_random_on_open = false;
  options.allow_concurrent_memtable_write = false;
  return options;
}

std::vector<rocksdb::ColumnFamilyDescriptor> FamilyDescriptors() {
  rocksdb::BlockBasedTableOptions table;
  table.block_cache = rocksdb::NewLRUCache(1 * kMiB, /*num_shard_bits=*/0);
  table.block_size = 16 * kKiB;
  table.checksum = rocksdb::kXXH3;
  // Pinned, so that a newer RocksDB writes what an older one reads.
  table.format_version = 5;

  rocksdb::ColumnFamilyOptions options;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(table));
  options.merge_operator = NewTallyOperator();
  options.compression = rocksdb::kLZ4Compression;
  // So high that RocksDB never starts a flush by itself: if such a flush cannot create its log, RocksDB 7.8 aborts the
  // process when it is closed.
  options.write_buffer_size = 1024 * kMiB;
  // RocksDB must never make a commit wait for background work, since it would wait for ever for work that has run out
  // of memory. Database::Flush does the waiting instead.
  options.max_write_buffer_number = 4;
  options.level0_slowdown_writes_trigger = options.level0_stop_writes_trigger = 1 << 30;
  options.soft_pending_compaction_bytes_limit = options.hard_pending_compaction_bytes_limit = 0;
  options.arena_block_size = 64 * kKiB;
  options.max_bytes_for_level_base = 32 * kMiB;
  options.target_file_size_base = 8 * kMiB;
  options.memtable_factory = NewLazyMemtableFactory();
  // Age is no reason to rewrite a table, least of all on a board whose clock jumps.
  options.ttl = 0;
  options.periodic_compaction_seconds = 0;

  std::vector<rocksdb::ColumnFamilyDescriptor> families;
  families.reserve(kFamilyCount);
  for (const std::string_view name : kFamilyNames) families.emplace_back(std::string(name), options);
  return families;
}

rocksdb::Status OpenRocksDb(const rocksdb::DBOptions& options, const std::string& path,
                            const std::vector<rocksdb::ColumnFamilyDescriptor>& families, bool read_only,
                            std::vector<rocksdb::ColumnFamilyHandle*>& handles, std::unique_ptr<rocksdb::DB>& db) {
#if ROCKSDB_MAJOR >= 10
  std::unique_ptr<rocksdb::DB>& opened = db;
#else
  rocksdb::DB* opened = nullptr;
#endif
  rocksdb::Status status = read_only ? rocksdb::DB::OpenForReadOnly(options, path, families, &handles, &opened)
                                     : rocksdb::DB::Open(options, path, families, &handles, &opened);
#if ROCKSDB_MAJOR < 10
  db.reset(opened);
#endif
  return status;
}

}  // namespace berth::storage
