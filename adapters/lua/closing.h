/* Follows a state that has left the recording to the end of lua_close. */
#ifndef VML_CLOSING_H
#define VML_CLOSING_H

#include "host.h"

typedef struct vml_closing {
    vml_group *group;
    /* The thread that is told of each free, so that later censuses lack the state's objects. The
     * state leaves the group after its last free. NULL if it has left already. */
    vms_thread *thread;
    lua_State *main;
    lua_Alloc inner_allocate;
    void *inner_data;
} vml_closing;

/* The first three fields must be set. */
void vml_closing_follow(lua_State *L, vml_closing closing);

#endif
