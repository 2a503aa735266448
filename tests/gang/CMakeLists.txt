berth_test(gang LINKS berth_reference berth_runtime RocksDB::rocksdb-shared)
# Unoptimised, exhaustive search takes several times as long.
target_compile_options(gang_test PRIVATE -O1)
