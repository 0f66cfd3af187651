/* Allocations and frees, and the buffers and addresses of live objects. */
#ifndef VMSCOPE_RUBY_OBJECTS_H
#define VMSCOPE_RUBY_OBJECTS_H

#include "threads.h"

/* Resting takes out the hook for allocations, and leaves that for frees. Starting again undoes it.
 */
void objects_start(void);
void objects_rest(void);
void objects_stop(void);

/* The bytes of the slots freed so far, or VMS_UNKNOWN if frees are not watched. */
uint64_t objects_freed_bytes(void);

/* Lets each live object claim those of its blocks whose owner was not found at their birth. Does
 * nothing if that would take more than a fiftieth of the run. */
void objects_measure(void);

/* Collects garbage so that a census holds live objects only, and finds their holders. */
void objects_prepare_census(void);

/* For the collector's compaction callback. */
void objects_follow_moves(void);

#endif
