/* What a block of LuaJIT's heap holds. Its allocator is told only sizes. */
#ifndef VMJ_OBJECTS_H
#define VMJ_OBJECTS_H

#include "layout.h"

#include <vmscope/memory.h>

typedef struct vmj_block_type {
    vms_label label;
    uint32_t flags; /* VMS_OBJECT_ flags. */
} vmj_block_type;

void vmj_objects_start(void);

/* Wipes what an earlier object left in a new block, so that the block cannot pass for it. */
void vmj_block_prepare(void *block, size_t size);

/* The type of a block that LuaJIT has had the time to fill in. Objects are never resized. */
vmj_block_type vmj_block_classify(const void *block, size_t size, bool resized);

/* Puts the objects that are older than the recording in its censuses. */
void vmj_objects_adopt(vms_recording *recording, const vmj_global *global);

/* Takes the objects of a state that leaves the recording out of its censuses. */
void vmj_objects_disown(vms_thread *thread, const vmj_global *global);

#endif
