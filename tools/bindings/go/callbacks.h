// Go cannot take the address of a function for C, nor make a pointer of a cgo.Handle. These do both.
#include <berth/berth.h>

void set_log(berth_options* options, uintptr_t handle);
void set_clock(berth_options* options, uintptr_t handle);
void set_plugin(berth_plugin* plugin, uintptr_t handle, int32_t filters, int32_t scores, int32_t permits);
berth_code for_each(berth_scheduler* scheduler, const berth_query* query, uintptr_t handle, char** error);
