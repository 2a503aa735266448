# A program of its own, since it replaces operator new.
berth_test(memory LINKS berth_simulation)
