/* Where the symbols of another process lie in its memory. */
#ifndef VMSCOPE_INSPECT_TARGET_SYMBOLS_H
#define VMSCOPE_INSPECT_TARGET_SYMBOLS_H

#include "inspect/target.h"

/* The first exported definition, or 0. `found_in` may be NULL. */
uint64_t target_symbol(target *process, const char *name, target_module **found_in);

/* A definition in one module, also one that is not exported if the file is not stripped; or 0. */
uint64_t target_symbol_in(target *process, target_module *module, const char *name);

/* The function that starts at `address`, or else such as "nginx+0x1f00". For g_free; NULL outside
 * every module. */
char *target_function_name(target *process, uint64_t address);

/* The module's file, which lasts as long as `process`; or NULL. */
const char *target_module_bytes(target *process, target_module *module, size_t *size);

#endif
