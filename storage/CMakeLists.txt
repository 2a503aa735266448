# To open a store, use storage_rocks (rocks/open.h); to salvage one, storage_repair. `storage` alone is the interface.
berth_room(storage . USES base schema)
berth_room(storage_files files USES base storage LINKS Threads::Threads)
berth_room(storage_integrity integrity USES base schema storage_files)
berth_room(storage_rocks rocks USES base schema storage storage_files storage_integrity)
berth_room(storage_repair repair COLD USES base schema storage_files storage_integrity storage_rocks)

# A program that sets BERTH_STATIC_ROCKSDB gets the static library, if there is one. The choice is made in the lowest
# room that calls RocksDB, so that RocksDB follows all of them on a link line, as GNU ld needs.
set(static $<AND:$<BOOL:$<TARGET_PROPERTY:BERTH_STATIC_ROCKSDB>>,$<TARGET_EXISTS:RocksDB::rocksdb>>)
target_link_libraries(berth_storage_files INTERFACE $<IF:${static},RocksDB::rocksdb,RocksDB::rocksdb-shared>)
foreach(room files integrity rocks repair)
  target_include_directories(berth_storage_${room} SYSTEM PRIVATE
                             $<TARGET_PROPERTY:RocksDB::rocksdb-shared,INTERFACE_INCLUDE_DIRECTORIES>)
endforeach()
