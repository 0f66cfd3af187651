/* Calls, returns, unwinding, phases and regions. Everything here is owner only, and allocates only
 * on the first visit to a call path or a depth.
 *
 * A frame token is any value by which the VM can tell its live frames apart, such as a frame's
 * address or depth. A VM that reports every return can pass 0 throughout. The top 16 values of
 * uintptr_t are reserved. An event that does not match the stack is counted in the profile's
 * losses, and the stack is put right. */
#ifndef VMSCOPE_CALLS_H
#define VMSCOPE_CALLS_H

#include "thread.h"

VMS_BEGIN_API

VMS_API void vms__enter(vms_thread *thread, uint32_t key, uintptr_t frame) VMS_OR_NOTHING;
VMS_API void vms__exit(vms_thread *thread, uintptr_t frame) VMS_OR_NOTHING;
VMS_API bool vms__unwind_to(vms_thread *thread, uintptr_t frame) VMS_OR(true);

/* Records a call of `fn`. */
static inline void vms_enter(vms_thread *thread, vms_fn fn, vms_tier tier, uintptr_t frame) {
    if (!VMS_ENABLED || !thread)
        return;
    vms__thread_head *head = VMS__HEAD(thread);
    vms__frame *top = head->top;
    uint32_t key = VMS__KEY(fn, tier);
    /* The detour comes first: without calls, a sampler on another thread may change the slots. */
    bool direct = VMS_LIKELY(!VMS__PEEK(head->detour) && top != head->last);
    vms__node *child = direct ? top->node->slots[key & top->node->mask] : NULL;
    if (VMS_UNLIKELY(!direct || child->key != key)) {
        vms__enter(thread, key, frame);
        return;
    }
    __atomic_store_n(&child->calls, VMS__PEEK(child->calls) + 1, __ATOMIC_RELAXED);
    top[1].node = child;
    top[1].token = frame;
    head->top = top + 1;
    __atomic_store_n(&head->current, child, __ATOMIC_RELEASE);
}

/* Records the return of `frame`, and drops any frames above it. */
static inline void vms_exit(vms_thread *thread, uintptr_t frame) {
    if (!VMS_ENABLED || !thread)
        return;
    vms__thread_head *head = VMS__HEAD(thread);
    vms__frame *top = head->top;
    if (VMS_UNLIKELY(top->token != frame || VMS__PEEK(head->detour))) {
        vms__exit(thread, frame);
        return;
    }
    head->top = top - 1;
    __atomic_store_n(&head->current, top[-1].node, __ATOMIC_RELEASE);
}

/* As vms_exit, for a frame that an error leaves: the trace shows that it did not return. */
VMS_API void vms_unwind(vms_thread *thread, uintptr_t frame) VMS_OR_NOTHING;

/* Drops the frames above `frame`, as when an error is caught there; regions and phases that `frame`
 * itself began stay open. It costs one comparison when `frame` is on top, so a VM that does not see
 * errors can call it before each vms_enter. If the running coroutine has no such frame, all of its
 * frames are dropped and the result is false. */
static inline bool vms_unwind_to(vms_thread *thread, uintptr_t frame) {
    if (!VMS_ENABLED || !thread || VMS_LIKELY(VMS__HEAD(thread)->top->token == frame))
        return true;
    return vms__unwind_to(thread, frame);
}

/* For vms_unwind_to: below the running coroutine's first frame, or else the thread's. */
#define VMS_FRAME_BASE UINTPTR_MAX

/* What the base really holds, so that no call of vms_exit can pop it. */
#define VMS__TOKEN_FLOOR (UINTPTR_MAX - 1)

/* The innermost frame's token: a reserved value for a span, and VMS_FRAME_BASE if there is none. */
static inline uintptr_t vms_top_frame(vms_thread *thread) {
    uintptr_t token = VMS_ENABLED && thread ? VMS__HEAD(thread)->top->token : VMS__TOKEN_FLOOR;
    return token == VMS__TOKEN_FLOOR ? VMS_FRAME_BASE : token;
}

/* Records a call that takes the place of the innermost frame. The callee appears under the caller
 * of the frame it replaced, so depth stays bounded. */
VMS_API void vms_tail_call(vms_thread *thread, vms_fn fn, vms_tier tier,
                           uintptr_t frame) VMS_OR_NOTHING;

/* Pushes a frame without counting a call: one that was running before the recording started, or a
 * generator's frame when it resumes. */
VMS_API void vms_reenter(vms_thread *thread, vms_fn fn, vms_tier tier,
                         uintptr_t frame) VMS_OR_NOTHING;

/* The function of the innermost frame that is not a region or a phase, or 0. Never allocates. */
VMS_API vms_fn vms_current_fn(vms_thread *thread) VMS_OR(0);

/* Begins a phase or a region: a function of kind VMS_KIND_PHASE or VMS_KIND_REGION. Spans nest,
 * and work with or without `calls`. Their time leaves the running function. A span also ends with
 * the frame that began it. In a recording of samples alone, a region stands above whole sampled
 * stacks, and a phase is timed exactly and stands under the place given to vms_locate. Each
 * run of a region is timed, from its beginning to its end, however often it is suspended. */
VMS_API void vms_span_begin(vms_thread *thread, vms_fn span) VMS_OR_NOTHING;

/* Ends the innermost open span with this id. Frames entered since it began go on outside it. With
 * no such span, this does nothing and the result is false. */
VMS_API bool vms_span_end(vms_thread *thread, vms_fn span) VMS_OR(false);

VMS_END_API

#endif
