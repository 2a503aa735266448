berth_test(storage LINKS berth_storage berth_faulty_disk)

add_executable(storage_bench EXCLUDE_FROM_ALL bench/main.cc)
berth_configure(storage_bench)
target_link_libraries(storage_bench PRIVATE berth_storage RocksDB::rocksdb)
