# Whoever links this chooses RocksDB's static or shared library.
berth_room(storage . USES schema LINKS Threads::Threads)
set_target_properties(berth_storage PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
