/* Who else may read a file, and whether another process is writing it. */
#ifndef VMSCOPE_OS_FILE_SHARING_H
#define VMSCOPE_OS_FILE_SHARING_H

#include <stdbool.h>
#include <sys/stat.h>

/* Locks on this byte say that a file is in use. The one before it is for taking turns, and the one
 * after it is held by the command that empties a spool. */
enum { VMS__FIRST_BYTE_OF_USE = 1, VMS__BYTE_OF_CARRIER = 2 };

/* The most that waits in the spool of a rotated run whose command is gone. */
enum { VMS__FULLEST_SPOOL = 64 << 20 };

/* The permission bits that a file can have without opening it to anyone who cannot read `source`.
 */
mode_t vms__file_widest_mode(int descriptor, const struct stat *source);

/* Gives a new file the owner and group of the one it replaces, as far as this process may. Returns
 * the mode that then lets the same people in, or fewer. */
mode_t vms__file_take_owner(int descriptor, const struct stat *replaced);

/* Tells other processes that this one writes the file, until it closes any descriptor of it or
 * ends. Any number may do so at once. A forked child must do it again. */
void vms__file_mark_in_use(int descriptor, bool in_use);

/* False too on a file system without locks. */
bool vms__file_is_in_use(int descriptor);

/* Makes this open file the one through which a spool is emptied, until it is closed. False if
 * another is, and on a file system without locks. */
bool vms__file_become_carrier(int descriptor, bool waits);

/* True if the spool holds VMS__FULLEST_SPOOL bytes, and has no carrier but the caller. */
bool vms__file_is_full_spool(int descriptor);

/* A mark that needs no descriptor afterwards, because a mapping keeps the file open. A forked child
 * does not have it, and must not end it. NULL on failure. */
void *vms__file_hold_in_use(int descriptor);
void vms__file_end_hold(void *hold);

#endif
