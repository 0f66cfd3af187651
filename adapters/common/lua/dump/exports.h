/* The functions that a state's modules, globals and registered types hold. */
#ifndef VML_DUMP_EXPORTS_H
#define VML_DUMP_EXPORTS_H

#include <dump/reader.h>

/* The shortest name of a function, such as "string.format" or "file:read"; or NULL. */
const char *exports_name_of(uintptr_t state, uintptr_t identity);

/* What identifies the function of that name, as in vm_field; or 0. */
uintptr_t exports_find(uintptr_t state, const char *name);

void exports_close(void);

#endif
