/* The call path of the last allocation. The next one shares most of it, so only the frames that
 * differ are read, named and given to the recorder. For the state's thread. */
#ifndef VMJ_TRAIL_H
#define VMJ_TRAIL_H

#include "state.h"

/* Reads where the VM is, from inside its allocator. Gives the innermost line, or 0. */
uint32_t vmj_trail_read(vmj_state *state);

/* Tells the recorder that its next event happens at the place that was read last. Call it once
 * after each read. */
void vmj_trail_locate(vmj_state *state);

/* Call it when the recorder is given another place, and before functions can be freed. */
void vmj_trail_forget(vmj_state *state);

#endif
