/* Decides whether a program that is about to start gets the loader. A wrapper that sets LD_PRELOAD
 * would lose it. One that changes its user or its root may be unable to read it, and the dynamic
 * linker would then complain on standard error. */
#ifndef VMSCOPE_LOADER_INHERITANCE_H
#define VMSCOPE_LOADER_INHERITANCE_H

#include "programs.h"

typedef int inheritance_start(char *const *environment, void *context);

/* Returns the result of `start`, which gets `environment` or a copy with LD_PRELOAD put right.
 * Reports a runtime that will be missed. It uses only the stack, so a child of vfork may call it.
 */
int inheritance_pass_on(program subject, char *const *environment, inheritance_start *start,
                        void *context);

/* Has the dynamic linker bind the functions that the usual case calls. */
void inheritance_bind_imports(void);

#endif
