/* The recording that a state takes part in, or last took part in. */
#ifndef VML_SESSION_H
#define VML_SESSION_H

#include "runtime.h"

typedef struct vml_session {
    vms_recording *recording; /* Outlasts the stop, for results and saving. */
    bool attached;
    bool is_closing;   /* lua_close is under way. */
    bool is_temporary; /* It was made for `vmscope attach`, and ends with that. */
} vml_session;

/* The state's session, made on first use. lua_close ends it. */
vml_session *vml_session_of(lua_State *L);

/* As vml_session_of, for `vmscope attach`. A session that this makes does not offer the module to
 * `require`. */
vml_session *vml_session_for_attach(lua_State *L);

/* Stops recording the state. If the session is temporary, it also gives the state's libraries their
 * own functions back. */
void vml_session_end_attach(lua_State *L);

bool vml_session_is_closing(lua_State *L);

vms_status vml_session_start(lua_State *L, const vml_start *start);
vms_status vml_session_stop(lua_State *L);

#endif
