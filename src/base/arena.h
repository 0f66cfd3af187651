/* Pages that never move and are freed together. One thread at a time. */
#ifndef VMSCOPE_BASE_ARENA_H
#define VMSCOPE_BASE_ARENA_H

#include <stddef.h>

#include "os/pages.h"

/* All zero is an empty arena. */
typedef struct vms__arena {
    char *next;
    char *end;
    struct vms__mapping *mappings;
    size_t mapping_count;
    size_t mapping_capacity;
} vms__arena;

/* Zeroed pages, or NULL. `size` is a multiple of VMS__PAGE. */
void *vms__arena_take(vms__arena *arena, size_t size);
void vms__arena_free(vms__arena *arena);

#endif
