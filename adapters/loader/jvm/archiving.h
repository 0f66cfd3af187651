/* A JVM that is to write an archive of classes exits at once if it is given a native agent. */
#ifndef VMSCOPE_LOADER_JVM_ARCHIVING_H
#define VMSCOPE_LOADER_JVM_ARCHIVING_H

#include <stdbool.h>

/* The JVM has not parsed its options yet, so this looks where they come from: the program, the
 * variables, and the files that those name. */
bool may_write_archive(void);

#endif
