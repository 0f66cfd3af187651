/* Names the functions of another process's Lua states, as a profile would. */
#ifndef VML_DUMP_NAMES_H
#define VML_DUMP_NAMES_H

#include <dump/reader.h>

typedef struct script_function {
    uintptr_t identity; /* As in vm_field. */
    uintptr_t source;   /* The text of lua_Debug.source. */
    size_t source_length;
    int first_line, last_line, parameters;
} script_function;

/* The frame has no line yet. Its file is NULL if the source could not be read. */
vmd_frame names_of_script(uintptr_t state, const script_function *function);

void names_close(void);

#endif
