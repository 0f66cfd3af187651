/* What holds live objects: the shortest chain of references from a root, for the `holders` option.
 *
 * The VM shows its graph, and the recorder searches it breadth first. A chain is text, and must
 * name only what the program's source names: variables, fields and types, and never a value. */
#ifndef VMSCOPE_HOLDERS_H
#define VMSCOPE_HOLDERS_H

#include "memory.h"

VMS_BEGIN_API

typedef struct vms_search vms_search;

/* One reference. Objects are any numbers but 0 that the VM knows them by. */
typedef struct vms_link {
    uintptr_t holder; /* 0 for a root. */
    uintptr_t object;
    uintptr_t hint; /* As given to vms_search_reach. */
} vms_link;

/* No object may move or be freed during a search. No lock is held while these run. */
typedef struct vms_heap_graph {
    size_t size;
    void *context;

    /* Reaches the roots of one round, counted from 0, and is false if that is the last. All that a
     * round leads to is found before the next, so begin with the roots that have lasting names. */
    bool (*roots)(void *context, vms_search *search, unsigned round);

    /* Says which tracked memory is the object's own, and reaches what it refers to. */
    void (*visit)(void *context, vms_search *search, uintptr_t object);

    /* Writes a step of a chain, such as "CACHE (dict)". It is left out if `text` stays empty. It is
     * asked once, after the search, and after the step before it. */
    void (*describe)(void *context, const vms_link *reference, char *text, size_t size);
} vms_heap_graph;

/* For the first two callbacks. True if `object` is new to the search, and will be visited. */
VMS_API bool vms_search_reach(vms_search *search, uintptr_t object, uintptr_t hint) VMS_OR(false);

/* For `visit`: what is tracked at `address`, if anything, belongs to the object. Unless `type` is
 * 0, it must have that type. True if anything is tracked there. */
VMS_API bool vms_search_owns(vms_search *search, uintptr_t address, vms_label type) VMS_OR(false);

/* Searches the heap if the user has asked for holders. The profile shows the last search. Call it
 * with each census that the VM takes, and before vms_stop. It takes time and about 60 bytes for
 * each object, and the thread's allocations are not recorded meanwhile. Owner only. */
VMS_API void vms_holders_find(vms_thread *thread, const vms_heap_graph *graph) VMS_OR_NOTHING;

/* True when a census on the timer has been taken since the last search, and holders are wanted.
 * Safe in signal handlers. */
VMS_API bool vms_holders_due(const vms_recording *recording) VMS_OR(false);

VMS_END_API

#endif
