/* Where a piece of Lua source defines functions, and what it calls them. The VM keeps no names, and
 * the name at a call site is often an alias, or missing after a tail call or pcall. */
#ifndef VML_OUTLINE_H
#define VML_OUTLINE_H

#include <stdbool.h>
#include <stddef.h>

typedef struct vml_definition {
    char *name; /* NULL for an anonymous function. */
    int line;   /* As the VM counts it: lua_Debug.linedefined. */
    int last_line;
    int parameters;
    size_t closing; /* Its place, from 1, in the order in which the definitions end; or 0 if it
                       never does. */
} vml_definition;

/* Definitions in the order of the source. */
typedef struct vml_outline {
    vml_definition *definitions;
    size_t count;
} vml_outline;

/* Takes any bytes. Without memory, the outline ends early. */
vml_outline vml_outline_read(const char *text, size_t length);
void vml_outline_free(vml_outline *outline);

#endif
