#include "vm_fiber.h"

#include <vmscope/walks.h>

/* The start of rb_fiber_t. */
typedef struct fiber_head {
    int type;
    int values_received;
} fiber_head;

/* These fields stand together, further on in rb_fiber_t. */
typedef struct fiber_links {
    VALUE block; /* 0 in a thread's first fiber. */
    char *resumer;
    const char *resumed;
} fiber_links;

/* The start of rb_proc_t. */
typedef struct proc_head {
    VALUE self;
    const VALUE *env;
    VALUE code;
    int type;
} proc_head;

enum { PROC_WITH_CODE = 0, HEAD_WORDS = 8, FIBER_WORDS = 160, TRIAL_VALUES = 3 };

/* Offsets in rb_fiber_t, in bytes. */
static size_t context_offset, object_offset, links_offset;

static const char *fiber_of(const vm_context *context) {
    return (const char *)context - context_offset;
}

static const fiber_links *links_of(const char *fiber) {
    return (const fiber_links *)(fiber + links_offset);
}

static vm_context *context_of(char *fiber) {
    return fiber ? (vm_context *)(fiber + context_offset) : NULL;
}

vm_context *vm_fiber_context(VALUE fiber) { return context_of(RTYPEDDATA_DATA(fiber)); }

VALUE vm_fiber_object(const vm_context *context) {
    return *(const VALUE *)(fiber_of(context) + object_offset);
}

bool vm_fiber_is_root(const vm_context *context) { return !links_of(fiber_of(context))->block; }

vm_context *vm_fiber_resumer(const vm_context *context) {
    return context_of(links_of(fiber_of(context))->resumer);
}

vm_context *vm_fiber_read_resumer(const vm_context *context) {
    fiber_links links;
    return vms_read(&links, links_of(fiber_of(context)), sizeof links) ? context_of(links.resumer)
                                                                       : NULL;
}

int vm_fiber_values_received(const vm_context *context) {
    return ((const fiber_head *)fiber_of(context))->values_received;
}

VALUE vm_fiber_code(const vm_context *context, const VALUE **env) {
    VALUE block = links_of(fiber_of(context))->block;
    if (!RB_TYPE_P(block, T_DATA))
        return 0;
    const proc_head *proc = vm_data_of(block);
    *env = proc->env;
    return proc->type == PROC_WITH_CODE && vm_is_memo(RBASIC(proc->code)->flags, VM_MEMO_ISEQ)
               ? proc->code
               : 0;
}

static rb_data_type_t watched_type;
static void (*free_notice)(const void *context);

static void free_watched(void *fiber) {
    if (fiber)
        free_notice(context_of(fiber));
    watched_type.parent->function.dfree(fiber);
}

/* The fiber becomes a subtype that differs only in how it is freed. A finaliser or a hidden member
 * would allocate a Ruby object, which the collector's and the allocator's hooks must not. */
void vm_fiber_watch_free(const vm_context *context, void (*notice)(const void *context)) {
    enum { TAG_BITS = 7 };
    VALUE fiber = vm_fiber_object(context);
    if (!watched_type.parent) {
        watched_type = *RTYPEDDATA_TYPE(fiber);
        watched_type.parent = RTYPEDDATA_TYPE(fiber);
        watched_type.function.dfree = free_watched;
        free_notice = notice;
    }
    uintptr_t *type = (uintptr_t *)&RTYPEDDATA(fiber)->type;
    *type = (uintptr_t)&watched_type | (*type & TAG_BITS);
}

static VALUE find_fields(RB_BLOCK_CALL_FUNC_ARGLIST(unused, outer)) {
    (void)unused, (void)argc, (void)argv, (void)blockarg;
    VALUE self = rb_fiber_current();
    const char *fiber = RTYPEDDATA_DATA(self), *resumer = RTYPEDDATA_DATA(outer);
    context_offset = (uintptr_t)vm_current_context() - (uintptr_t)fiber;
    object_offset = vm_find_word(fiber, HEAD_WORDS, (const void *)self) * sizeof(VALUE);
    if (!object_offset || context_offset > FIBER_WORDS * sizeof(VALUE) ||
        vm_fiber_values_received(vm_current_context()) != TRIAL_VALUES)
        return Qfalse;
    for (links_offset = context_offset; links_offset < FIBER_WORDS * sizeof(VALUE);
         links_offset += sizeof(VALUE))
        if (links_of(fiber)->resumer == resumer && !links_of(fiber)->resumed &&
            links_of(resumer)->resumed == fiber)
            return rb_obj_is_proc(links_of(fiber)->block);
    return Qfalse;
}

bool vm_fiber_check(void) {
    const VALUE values[TRIAL_VALUES] = {Qnil, Qnil, Qnil};
    VALUE trial = rb_fiber_new(find_fields, rb_fiber_current());
    return RTEST(rb_fiber_resume(trial, TRIAL_VALUES, values));
}
