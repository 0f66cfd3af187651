/* A program that holds its own Lua calls it directly, so no library can stand in for a function.
 * Its first instructions are replaced by a jump instead. */
#ifndef VMSCOPE_LOADER_LUA_DETOUR_H
#define VMSCOPE_LOADER_LUA_DETOUR_H

#include <stdbool.h>
#include <stddef.h>

typedef struct loader_detour {
    void *function; /* NULL to pass over this entry. */
    void (*replacement)(void);
    void **original; /* Is set to code that does what the function did. */
} loader_detour;

/* All of the functions are in the object that starts at `object`, and no thread runs them yet.
 * False if the processor, an instruction or the system's policy rules it out. */
bool loader_lay_detours(const void *object, const loader_detour *detours, size_t count);

#endif
