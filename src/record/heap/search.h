/* A search for holders. search.c walks the VM's graph, and chains.c puts what it found into words.
 */
#ifndef VMSCOPE_RECORD_HEAP_SEARCH_H
#define VMSCOPE_RECORD_HEAP_SEARCH_H

#include "record/thread.h"

enum { VMS__LONGEST_CHAIN = 24 };

typedef struct vms__reached {
    uintptr_t object;
    uintptr_t hint;
    /* Its holder, or 0 for a root. Past the longest chain, the ancestor that ends that chain. */
    uint32_t parent;
    uint32_t depth; /* 1 for a root. */
} vms__reached;

/* Tracked memory, and the reached object that owns it. */
typedef struct vms__owned {
    uint32_t owner;
    uint32_t site;
    vms__weight weight;
} vms__owned;

struct vms_search {
    vms_heap_graph graph;
    vms__live *live;
    bool lacks_memory;
    uint32_t visited;       /* 0 while roots are given. */
    vms__object_table seen; /* Objects, and tracked addresses with every bit flipped. */

    vms__reached *reached; /* In the order of the search. Entry 0 is not used. */
    size_t reached_count, reached_capacity;
    vms__owned *owned; /* Likewise in order. */
    size_t owned_count, owned_capacity;
    vms__census_row *sites; /* Each with the weight of all that was reached from it. */
    size_t site_count, site_capacity;
    vms_map site_numbers;
};

vms__holders vms__chains_of(vms_search *search);

#endif
