/* Ids for Lua functions, under the names that their authors gave them. */
#ifndef VML_SCRIPTS_H
#define VML_SCRIPTS_H

#include "compat.h"

#include <vmscope/leases.h>
#include <vmscope/map.h>

/* Outlines of the sources seen. All zero is empty. One thread at a time. */
typedef struct vml_scripts {
    vms_map outlines;
    char *directory;
    unsigned searches;
    unsigned outlined_texts; /* Sources that are not files, since those were last dropped. */
} vml_scripts;

/* A Lua function as the VM knows it. */
typedef struct vml_script {
    const char *source; /* lua_Debug.source: "@path", "=name" or the text itself. */
    size_t source_length;
    int line;         /* 0 for a main chunk. */
    int last_line;    /* 0 if unknown. */
    int parameters;   /* -1 if unknown. */
    unsigned ordinal; /* n for the nth function in its source, or 0 if unknown. */
    /* Among the functions with the same first and last lines, its place, from 1, in the order in
     * which they end; or 0 if unknown. */
    unsigned twin;
    const vms_lessee *lessee; /* Renews its id. With NULL, the id lasts for good. */
} vml_script;

/* Remembers the working directory, so that sources are found after the program leaves it. */
void vml_scripts_open(vml_scripts *scripts);
void vml_scripts_close(vml_scripts *scripts);

/* The id of a function. This may read its source file, so cache the result. `L` and `frame`, a
 * frame that is running the function, help where there is no source. They are NULL where Lua's API
 * must not be used, as in an allocator. */
vms_fn vml_script_fn(vml_scripts *scripts, const vml_script *script, lua_State *L,
                     lua_Debug *frame);

/* Whether the function was found in its source, so that a running state has no better name. */
bool vml_script_has_source(vml_scripts *scripts, const vml_script *script);

/* Makes the next function of that source read it again. */
void vml_scripts_forget(vml_scripts *scripts, const vml_script *script);

/* Tells sources apart by their text, in bounded time. Never 0. */
uintptr_t vml_source_key(const char *source, size_t length);

#endif
