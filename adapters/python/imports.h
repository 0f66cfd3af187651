/* Notices when the program loads a module that the adapter has hooks for. */
#ifndef VMSCOPE_PYTHON_IMPORTS_H
#define VMSCOPE_PYTHON_IMPORTS_H

#include "cpython.h"

/* Hooks those that are loaded already, and each other one as soon as its code has run. */
void imports_install(void);

#endif
