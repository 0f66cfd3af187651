/* The recording that a state takes part in, or last took part in. */
#ifndef VML_SESSION_H
#define VML_SESSION_H

#include "runtime.h"

typedef struct vml_session {
    vms_recording *recording; /* Outlasts the stop, for results and saving. */
    bool attached;
} vml_session;

/* The state's session, made on first use. lua_close ends it. */
vml_session *vml_session_of(lua_State *L);

vms_status vml_session_start(lua_State *L, const vml_start *start);
vms_status vml_session_stop(lua_State *L);

#endif
