/* Names the machine code that a profile holds only addresses for. */
#ifndef VMSCOPE_SYMBOLS_SYMBOLS_H
#define VMSCOPE_SYMBOLS_SYMBOLS_H

#include <glib.h>
#include <stdbool.h>

/* A new reference to `profile`, or a copy with the names that this machine's files can add. A file
 * must have the build id that was recorded. */
GBytes *symbols_join(GBytes *profile);

/* Appends the names to a profile that has just been recorded, for which a file with no build id
 * will do too. After false, errno says why. */
bool symbols_store(const char *path);

#endif
