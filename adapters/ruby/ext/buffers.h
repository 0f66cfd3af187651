/* Finds the object that a block from malloc belongs to. Ruby does not say, but it stores the block
 * in the object soon after. So a block is provisional until the next event, and the objects that
 * were at hand are then searched for its address. Needs the global lock. */
#ifndef VMSCOPE_RUBY_BUFFERS_H
#define VMSCOPE_RUBY_BUFFERS_H

#include "threads.h"

enum { BUFFER_CANDIDATES = 8 };

extern struct buffers_state {
    VALUE newest;
    VALUE latest[RUBY_T_MASK + 1]; /* The newest object of each built-in type. */
    vms_thread *recorded;          /* The thread that has a provisional allocation, or NULL. */
    VALUE slot;                    /* That allocation, if it is an object and not a block. */
    bool is_first;                 /* The block replaces no other. */
    VALUE candidates[BUFFER_CANDIDATES];
} buffers;

void buffers_confirm(void);

static inline void buffers_confirm_any(void) {
    if (VMS_UNLIKELY(buffers.recorded))
        buffers_confirm();
}

/* Call it for each new object, which may turn out to own the next block. */
static inline void buffers_notice(VALUE object) {
    buffers_confirm_any();
    buffers.newest = buffers.latest[RB_BUILTIN_TYPE(object)] = object;
}

/* The VMS_OBJECT_ flags to record a new object with. */
uint32_t buffers_expect_object(thread *state, VALUE object);

/* For a block that Ruby itself asks for, and that is about to be recorded as provisional. */
void buffers_expect_block(thread *state, const vms_block *block);

/* For the collector's marking. */
void buffers_before_collection(void);

/* The address of a String's or an Array's contents, if they are outside its slot; or 0. */
uintptr_t buffer_of(VALUE object);

/* For vms_live_claim: words of a live object that may be the addresses of its blocks. */
size_t buffers_of(VALUE object, uintptr_t parts[VMS_MOST_PARTS]);

#endif
