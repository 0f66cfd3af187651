/* Allocations and frees, and the sizes and addresses of live objects. */
#ifndef VMSCOPE_RUBY_OBJECTS_H
#define VMSCOPE_RUBY_OBJECTS_H

#include "threads.h"

void objects_start(void);
void objects_stop(void);

/* The bytes of the slots freed so far, or VMS_UNKNOWN if frees are not watched. */
uint64_t objects_freed_bytes(void);

/* Gives the recorder each live object's present size, with what it owns outside the heap. Does
 * nothing if that would take more than a fiftieth of the run. */
void objects_measure(void);

/* Collects garbage and measures the rest, so that a census holds live objects only. */
void objects_prepare_census(void);

/* For the collector's compaction callback. */
void objects_follow_moves(void);

#endif
