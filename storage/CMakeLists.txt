berth_room(storage . USES base schema LINKS Threads::Threads)
set_target_properties(berth_storage PROPERTIES UNITY_BUILD_BATCH_SIZE 0)

# A program that sets BERTH_STATIC_ROCKSDB gets the static library, if there is one. The choice is made here so that
# RocksDB always follows this library on a link line, as GNU ld needs.
set(static $<AND:$<BOOL:$<TARGET_PROPERTY:BERTH_STATIC_ROCKSDB>>,$<TARGET_EXISTS:RocksDB::rocksdb>>)
target_link_libraries(berth_storage INTERFACE $<IF:${static},RocksDB::rocksdb,RocksDB::rocksdb-shared>)
target_include_directories(berth_storage SYSTEM PRIVATE
                           $<TARGET_PROPERTY:RocksDB::rocksdb-shared,INTERFACE_INCLUDE_DIRECTORIES>)
