/* Sees the host call into a state, and so learns which state runs on which OS thread. */
#ifndef VMJ_ENTRIES_H
#define VMJ_ENTRIES_H

/* Redirects the process's calls of lua_call, lua_pcall, lua_cpcall and lua_resume, once. */
void vmj_entries_watch(void);

/* Redirects the process's calls of lua_close, once. sightings.h says why. */
void vmj_entries_watch_closes(void);

#endif
