berth_test(workloads LINKS berth_runtime RocksDB::rocksdb-shared)
