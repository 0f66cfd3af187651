/* Collections, and their mark and sweep phases. Ruby does both in steps between pieces of the
 * program, on whichever thread needs memory. */
#ifndef VMSCOPE_RUBY_COLLECTIONS_H
#define VMSCOPE_RUBY_COLLECTIONS_H

#include "threads.h"

/* `freed_bytes` gives the bytes of all slots freed so far, or VMS_UNKNOWN. */
void collections_init(uint64_t (*freed_bytes)(void));

void collections_start(void);
void collections_stop(void);

bool collections_watched(void);

/* True during a major collection. */
bool collections_is_full(void);
bool collections_is_for_malloc(void);

size_t collections_page_bytes(void);

/* The recorder's thread for the step that is running, in whatever Ractor. */
vms_thread *collections_thread(void);

#endif
