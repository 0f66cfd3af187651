/* Sees the host call into a state, and so learns which state runs on which OS thread. */
#ifndef VMJ_ENTRIES_H
#define VMJ_ENTRIES_H

#include "states.h"

/* Redirects the process's calls of lua_call, lua_pcall, lua_cpcall and lua_resume, once. */
void vmj_entries_watch(void);

/* For a host that is about to run `state`. Give the result to vmj_threads_return_to afterwards. */
const vmj_global *vmj_entries_announce(vmj_state *state);

#endif
