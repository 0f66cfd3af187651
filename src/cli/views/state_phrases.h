/* Phrases about states, for g_free. Each is NULL if there is nothing to say. */
#ifndef VMSCOPE_CLI_VIEWS_STATE_PHRASES_H
#define VMSCOPE_CLI_VIEWS_STATE_PHRASES_H

#include "analyze/states.h"

/* The name of a state, or "unknown". This one is a constant, and is not for g_free. */
const char *state_title(uint32_t state);

/* "thread worker-1", or "another thread". */
char *phrase_holder(const model *profile, const lock_holder *holder);

/* "running 20%, blocked 80%" */
char *phrase_states(const model *profile);

/* How long threads waited for the global lock, and who held it. */
char *phrase_global_lock(const model *profile);

/* What is left out of the shares as idle, or NULL for nothing. */
char *phrase_idleness(const model *profile);

#endif
