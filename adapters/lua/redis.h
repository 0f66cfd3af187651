/* Names for the scripts and functions of Redis 7 and later. All of its scripts have one source
 * name, and so have all of its libraries, but Redis can be asked which one is running. */
#ifndef VML_REDIS_H
#define VML_REDIS_H

#include "walk.h"

bool vml_redis_is_host(void);

/* For the state's own thread: the id of a function that belongs to a script or a library, or else
 * 0. The last two are as for vml_script_fn. */
uint64_t vml_redis_fn(vml_state *state, const vm_proto *proto, const vml_script *script,
                      lua_State *L, lua_Debug *frame);

/* For a signal handler: adds a frame for the script or function that is running, because a tail
 * call may have taken its own. False if none is. The hook must then call vml_redis_name_root. */
bool vml_redis_add_root(const vml_state *state, vms_walk *walk);
bool vml_redis_is_root(const vml_walked *frame);

/* For the hook: gives samples the id of that frame. False if nothing is running. */
bool vml_redis_name_root(vml_state *state);

#endif
