#include "buffers.h"

#include "collections.h"
#include "slots.h"

#include <string.h>

enum {
    FIRST_FIELD = 2,
    MOST_WORDS = 20,
    OPERANDS = 3,
    BLOCK_ALIGNMENT = 8,
    LOWEST_BLOCK = 1 << 16
};

struct buffers_state buffers;

static bool is_sampled(void) { return vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE); }

static bool is_sequence(VALUE object) {
    return RB_BUILTIN_TYPE(object) == RUBY_T_STRING || RB_BUILTIN_TYPE(object) == RUBY_T_ARRAY;
}

/* The accessor for arrays would move those of Ruby 3.1 out of their transient heap. */
uintptr_t buffer_of(VALUE object) {
    if (RB_BUILTIN_TYPE(object) == RUBY_T_STRING && RB_FL_TEST_RAW(object, RSTRING_NOEMBED))
        return (uintptr_t)RSTRING(object)->as.heap.ptr;
    if (RB_BUILTIN_TYPE(object) == RUBY_T_ARRAY && !RB_FL_TEST_RAW(object, RARRAY_EMBED_FLAG))
        return (uintptr_t)RARRAY(object)->as.heap.ptr;
    return 0;
}

static size_t count_words(VALUE object) {
    size_t words = vm_slot_size(object) / sizeof(VALUE);
    return words < MOST_WORDS ? words : MOST_WORDS;
}

size_t buffers_of(VALUE object, uintptr_t parts[VMS_MOST_PARTS]) {
    if (is_sequence(object))
        return (parts[0] = buffer_of(object)) != 0;
    const VALUE *words = (const VALUE *)object;
    size_t count = 0;
    for (size_t at = count_words(object); at-- > FIRST_FIELD && count < VMS_MOST_PARTS;)
        if (words[at] >= LOWEST_BLOCK && words[at] % BLOCK_ALIGNMENT == 0)
            parts[count++] = words[at];
    return count;
}

static bool holds(VALUE object, uintptr_t block) {
    if (RB_SPECIAL_CONST_P(object) || !slot_holds_object(object))
        return false;
    if (is_sequence(object))
        return buffer_of(object) == block;
    for (size_t at = count_words(object); at-- > FIRST_FIELD;)
        if (((const VALUE *)object)[at] == block)
            return true;
    return false;
}

static VALUE find_owner(void) {
    uintptr_t block = buffers.slot ? 0 : vms_alloc_provisional(buffers.recorded);
    for (size_t at = 0; block && at < BUFFER_CANDIDATES; at++)
        if (holds(buffers.candidates[at], block))
            return buffers.candidates[at];
    return 0;
}

/* Sampling seldom chooses the slot of a large String or Array. So one that is born with a buffer is
 * counted by that, and not by its slot. */
void buffers_confirm(void) {
    VALUE owner = find_owner(), slot = buffers.slot;
    bool is_part = slot ? buffer_of(slot) && rb_obj_memsize_of(slot) > vm_slot_size(slot)
                        : owner && !(owner == buffers.candidates[0] && buffers.is_first &&
                                     is_sequence(owner) && is_sampled());
    vms_thread *recorded = buffers.recorded;
    buffers.recorded = NULL;
    vms_alloc_amend(recorded, owner ? slot_type(owner) : 0, is_part ? VMS_OBJECT_PART : 0);
}

uint32_t buffers_expect_object(thread *state, VALUE object) {
    if (!is_sequence(object) || !is_sampled())
        return 0;
    buffers.recorded = state->recorded;
    buffers.slot = object;
    return VMS_OBJECT_PROVISIONAL;
}

/* Ruby may collect wherever it allocates, so the words under the stack pointer are all values. */
void buffers_expect_block(thread *state, const vms_block *block) {
    if (buffers.recorded && buffers.slot && !block->old) {
        vms_alloc_amend(buffers.recorded, 0, VMS_OBJECT_PART);
        buffers.recorded = NULL;
    }
    buffers_confirm_any();
    const vm_context *context = thread_context(state);
    const vm_frame *frame = context->frame;
    VALUE candidates[BUFFER_CANDIDATES] = {buffers.newest, buffers.latest[RUBY_T_STRING],
                                           buffers.latest[RUBY_T_ARRAY],
                                           buffers.latest[RUBY_T_HASH], frame ? frame->self : 0};
    for (int at = 1; frame && at <= OPERANDS && frame->sp - at >= context->stack; at++)
        candidates[BUFFER_CANDIDATES - at] = frame->sp[-at];
    memcpy(buffers.candidates, candidates, sizeof candidates);
    buffers.recorded = state->recorded;
    buffers.slot = 0;
    buffers.is_first = !block->old;
}

/* A large block starts a collection before Ruby has stored it. */
void buffers_before_collection(void) {
    if (buffers.recorded && !buffers.slot && !find_owner() && collections_is_for_malloc())
        for (size_t at = 0; at < BUFFER_CANDIDATES; at++)
            rb_gc_mark_maybe(buffers.candidates[at]);
    else
        buffers_confirm_any();
    buffers.newest = 0;
    memset(buffers.latest, 0, sizeof buffers.latest);
}
