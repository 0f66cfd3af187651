/* Phrases about states, for g_free. Each is NULL if there is nothing to say. */
#ifndef VMSCOPE_CLI_VIEWS_STATES_H
#define VMSCOPE_CLI_VIEWS_STATES_H

#include "read/model.h"

/* "running 20%, blocked 80%" */
char *phrase_states(const model *profile);

/* How long threads waited for the global lock, and who held it. */
char *phrase_global_lock(const model *profile);

/* What is left out of the shares as idle, or NULL for nothing. */
char *phrase_idleness(const model *profile);

#endif
