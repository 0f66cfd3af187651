/* Saved stacks, for coroutines, fibers and continuations.
 *
 * A saved stack holds functions, tiers, frame tokens and open spans. It belongs to no thread and no
 * recording, gains no time, and can be put back any number of times, on any thread. Putting it
 * back is not a call. Calls that take a thread are owner only. A stack has no lock: while one
 * thread saves into it or frees it, no other may use it. */
#ifndef VMSCOPE_STACKS_H
#define VMSCOPE_STACKS_H

#include "thread.h"

VMS_BEGIN_API

typedef struct vms_stack vms_stack;

/* An empty stack with an id of its own for the trace, or NULL without memory. */
VMS_API vms_stack *vms_stack_new(void) VMS_OR(NULL);

/* Frees a stack, which may be NULL. Any thread may call it, also with no recording. */
VMS_API void vms_stack_free(vms_stack *stack) VMS_OR_NOTHING;

/* Starts running a coroutine under the current frame, and puts back the frames of `stack`, which
 * may be empty or NULL. Until the matching vms_stack_suspend, frame tokens are looked for among the
 * coroutine's frames alone. */
VMS_API void vms_stack_resume(vms_thread *thread, const vms_stack *stack) VMS_OR_NOTHING;

/* Returns to the resumer of the running coroutine, whose frames replace those in `into`. NULL
 * discards them, as when it has finished. */
VMS_API void vms_stack_suspend(vms_thread *thread, vms_stack *into) VMS_OR_NOTHING;

/* Copies the thread's whole stack to `into`, and leaves it running. */
VMS_API void vms_stack_capture(vms_thread *thread, vms_stack *into) VMS_OR_NOTHING;

/* Replaces the thread's whole stack with `to`, for a switch that has no resumer. The old stack is
 * saved in `from`. Either may be NULL. */
VMS_API void vms_stack_switch(vms_thread *thread, vms_stack *from,
                              const vms_stack *to) VMS_OR_NOTHING;

/* A call that is under way. A token of VMS_FRAME_BASE is no frame: it stands between a coroutine's
 * outermost frame and the innermost of its resumer. */
typedef struct vms_running_frame {
    vms_fn fn;
    vms_tier tier;
    uintptr_t token;
} vms_running_frame;

/* Makes `frames`, innermost first, the thread's stack, for a VM whose call hooks have been off. It
 * counts no call. Running coroutines and tasks go on, and each open span stays above those of its
 * callers that are still running. Every stack that was saved before this, on any thread, keeps its
 * spans and loses its frames, so the VM must reenter those when it next runs that coroutine. */
VMS_API void vms_stack_rebuild(vms_thread *thread, const vms_running_frame *frames,
                               size_t count) VMS_OR_NOTHING;

VMS_END_API

#endif
