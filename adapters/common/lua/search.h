/* Finds names for values in a running state. Nothing here runs Lua code or keeps a value alive. */
#ifndef VML_SEARCH_H
#define VML_SEARCH_H

#include "compat.h"

enum { VML_NAME_SIZE = 160 };

/* A name in three parts, such as "string", "." and "format". */
typedef struct vml_path {
    const char *owner, *separator, *key;
} vml_path;

/* Calls `visit` with each module, global, module field and method of a registered userdata type on
 * top of the stack. Very large tables are data, and only their first entries are visited. */
void vml_each_export(lua_State *L, void (*visit)(void *context, lua_State *L, const vml_path *path),
                     void *context);

/* Spells `path` into `best` if that is empty or a worse name for the same value. The choice does
 * not depend on the order of tables, which changes from run to run. */
void vml_prefer_path(char best[VML_NAME_SIZE], const vml_path *path);

/* The name of the value at `index` as one of those exports. */
bool vml_find_export(lua_State *L, int index, char name[VML_NAME_SIZE]);

/* Its name as a local or an upvalue in one of the innermost frames, from `level` outwards. */
bool vml_find_variable(lua_State *L, int index, int level, char name[VML_NAME_SIZE]);

#endif
