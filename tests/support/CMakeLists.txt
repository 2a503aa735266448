add_library(berth_faulty_disk STATIC faulty_disk.cc)
berth_configure(berth_faulty_disk)
target_compile_options(berth_faulty_disk PRIVATE -O1)
target_link_libraries(berth_faulty_disk PUBLIC RocksDB::rocksdb-shared)
