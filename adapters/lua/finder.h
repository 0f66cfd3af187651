/* Finds Lua states that nobody has announced, by what their structs look like. */
#ifndef VML_FINDER_H
#define VML_FINDER_H

#include "layout.h"

/* For a signal handler, with its ucontext_t: a coroutine that the thread is running, or NULL. */
lua_State *vml_find_interrupted(const void *registers);

/* For an allocator: the coroutine that has called it, if its state has that allocator; or NULL. */
lua_State *vml_find_allocating(lua_Alloc allocator);

/* Calls `visit` with each state in the process's heap, and a copy of its vm_global. The state may
 * be running, or be closed at any moment. False if the heap was too large to search whole. */
bool vml_find_all(void (*visit)(vm_global *global, const vm_global *copy));

#endif
