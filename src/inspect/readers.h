/* Loads the stack reader of a runtime, and answers its calls while it reads a process. */
#ifndef VMSCOPE_INSPECT_READERS_H
#define VMSCOPE_INSPECT_READERS_H

#include "inspect/snapshot.h"

/* Looks under each of the adapter roots, which end with NULL. Gives NULL if none has it. */
vmd_reader *reader_load(const found_runtime *runtime, const char *const *roots);

/* Adds the runtime's stacks to `into`. Gives NULL, or why they could not be read. */
const char *reader_run(vmd_reader *reader, const found_runtime *runtime, snapshot *into);

#endif
