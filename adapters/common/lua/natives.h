/* Ids for C functions, under names such as `string.format` and `file:read`. */
#ifndef VML_NATIVES_H
#define VML_NATIVES_H

#include "compat.h"

#include <pthread.h>
#include <vmscope/map.h>
#include <vmscope/names.h>

/* All zero is empty. One thread at a time, but for vml_native_exported_fn. */
typedef struct vml_natives {
    pthread_mutex_t lock; /* For changes to `known` and its names. Never held while Lua runs. */
    vms_map known;
    unsigned scans;
    bool wants_scan; /* A function has been given an id before it had a name. */
} vml_natives;

/* Learns the standard library's names, before the program can give them aliases. */
void vml_natives_open(vml_natives *natives, lua_State *L);
void vml_natives_close(vml_natives *natives);

/* The id of a C function. `L` and `frame` are as for vml_script_fn. A function that no module
 * exports is named by its call site or its symbol, until a scan finds a better name. */
vms_fn vml_native_fn(vml_natives *natives, uintptr_t key, lua_State *L, lua_Debug *frame);

/* The id of a C function that a scan has found, or 0. For any thread. */
vms_fn vml_native_exported_fn(vml_natives *natives, uintptr_t key);

/* True if it is known only by a library and an offset. */
bool vml_native_is_nameless(vms_fn fn);

/* Names a function that no module exports. */
void vml_native_name(vml_natives *natives, uintptr_t key, const char *name);

/* Learns the names of modules that were loaded since the last scan. */
void vml_natives_scan(vml_natives *natives, lua_State *L);

#endif
