/* While the recording is paused a state rests: its hooks are off, and its allocator only follows
 * frees. */
#ifndef VML_PAUSES_H
#define VML_PAUSES_H

#include "frames.h"

/* Sets `calls`, `types` and the hook's mask, by what is recorded and by whether the hooks rest. */
void vml_pauses_choose_hooks(vml_state *state);

/* Takes the hooks off for a pause, or puts them back. `innermost` is the running frame. */
void vml_pauses_follow(vml_state *state, vml_frame innermost, bool rests);

#endif
