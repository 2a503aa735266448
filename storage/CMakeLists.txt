# Whoever links this chooses RocksDB's static or shared library.
berth_room(storage . USES schema LINKS Threads::Threads)
