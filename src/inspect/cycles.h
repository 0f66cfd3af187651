/* Finds the stacks that wait for each other. */
#ifndef VMSCOPE_INSPECT_CYCLES_H
#define VMSCOPE_INSPECT_CYCLES_H

#include <glib.h>

/* A new array of arrays of snapshot_stack. No stack is in two of them. */
GPtrArray *cycles_find(const GPtrArray *stacks);

/* Whether two cycles, of different snapshots, have the same members with the same waits. */
gboolean cycles_equal(const void *one, const void *other);

#endif
