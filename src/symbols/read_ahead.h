/* Nearly every native stack ends in the C library, whose debug information takes a tenth of a
 * second to unpack where it is installed. That is done while the program runs, and not after it. */
#ifndef VMSCOPE_SYMBOLS_READ_AHEAD_H
#define VMSCOPE_SYMBOLS_READ_AHEAD_H

#include "symbols/binary.h"

/* Starts a thread, which does nothing until the profile has grown. It changes the environment, as
 * binary_open does. */
void read_ahead_start(const char *profile_path);

/* The C library, if it has been read and has this build id; or NULL. The caller owns the result. */
binary *read_ahead_take(const uint8_t *build_id, size_t build_id_size);

#endif
