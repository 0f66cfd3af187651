/* Calls and returns. A frame's token is its address on Ruby's stack, so deeper frames have smaller
 * tokens, and the recorder's stack can always be put right from the real one. */
#ifndef VMSCOPE_RUBY_CALLS_H
#define VMSCOPE_RUBY_CALLS_H

#include "threads.h"

/* Adds or removes the hooks. Once added, they keep a JIT from running for good. */
void calls_enable(bool enabled);
bool calls_enabled(void);

/* Gives the recorder the stack of every thread. It must follow when the hook has been enabled. */
void calls_catch_up(void);

/* Brings the recorder's stack in line with the running fiber's. Top-level code, which has no
 * events, may be missing from it. */
void calls_synchronise(thread *state, vm_context *context);

/* Drops any pointer to a thread that is ending. */
void calls_forget(const thread *state);

/* Makes the recorder's stack end where the innermost frame with ROLE_REGION was called. A span that
 * begins then lasts as long as that frame. */
void calls_leave_to_region(thread *state);

#endif
