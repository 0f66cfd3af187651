/* Places in a program, and samples for a VM that takes them by itself. Most VMs should leave the
 * sampling to the recorder: see walks.h.
 *
 * A sample weighs the time that has passed, never the nominal interval, so late and missed samples
 * cost precision and not time. When calls are recorded too, they alone give the times, and a sample
 * adds its line and tier to the running call. */
#ifndef VMSCOPE_SAMPLES_H
#define VMSCOPE_SAMPLES_H

#include "thread.h"

VMS_BEGIN_API

/* One frame of a stack. Stacks are arrays of these, innermost frame first. */
typedef struct vms_location {
    vms_fn fn;
    vms_tier tier;
    uint32_t line; /* The line being executed, or 0. */
} vms_location;

/* Charges the thread's time since its last sample to `stack`. With a `limit`, no more than that is
 * charged and the rest waits for the next sample; this is how blocked time is kept from whatever
 * runs next. A phase may be the innermost frame. An empty stack charges the thread itself.
 *
 * Any thread may call this for any other, and on_tick for the one it is given. It takes a short
 * lock. */
VMS_API void vms_sample(vms_thread *thread, const vms_location *stack, size_t depth,
                        const vms_duration *limit) VMS_OR_NOTHING;

/* Says where the thread is, for the next allocation, lock wait, JIT event, collection or phase
 * only. An event with no place belongs to the thread itself. When calls are recorded the functions
 * are known already, and this adds their lines: the vms_locate_depth innermost frames are enough
 * then. Owner only. */
VMS_API void vms_locate(vms_thread *thread, const vms_location *stack, size_t depth) VMS_OR_NOTHING;

/* Without calls, for a VM that knows which frames have not changed: the same, for `stack` on top of
 * the outermost `kept` frames of the stack that the thread last located. It takes time in
 * proportion to `depth` alone. If it is false, the recorder no longer has those frames, nothing was
 * done, and the whole stack must be given. Owner only. */
VMS_API bool vms_locate_above(vms_thread *thread, size_t kept, const vms_location *stack,
                              size_t depth) VMS_OR(true);

/* With calls: how many of the innermost frames may have another line than at the last vms_locate.
 * Native frames count if their calls are reported. SIZE_MAX without calls. Owner only. */
VMS_API size_t vms_locate_depth(vms_thread *thread) VMS_OR(0);

/* For work that the VM hides, such as collection steps: says that this much of the running call's
 * time really belongs to `phase`. Only for recordings of calls; with samples alone, make the phase
 * the innermost frame. Any thread may call this, on_tick included. */
VMS_API void vms_phase_estimate(vms_thread *thread, vms_fn phase, vms_duration time) VMS_OR_NOTHING;

/* Calls `handler` in a signal handler on the calling OS thread, while that thread uses the CPU.
 * `address` is the interrupted instruction. The signal is SIGURG, and other uses of it go on.
 *
 * The signal comes from the thread's CPU clock, so it never cuts a system call short, and arrives
 * at the kernel's tick rate at most. It stops with the thread or the recording, and a forked child
 * must start it again. Owner only. */
VMS_API vms_status vms_interrupts_start(vms_thread *thread,
                                        void (*handler)(void *context, vms_thread *thread,
                                                        uintptr_t address),
                                        void *context) VMS_OR(VMS_OFF);

/* Samples a machine address: looks it up in the code map now, and charges the thread's CPU time to
 * its innermost 32 frames, or to (unknown), at the next tick. Time off the CPU goes to (unsampled).
 * For the handler above; never allocates or waits. */
VMS_API void vms_sample_address(vms_thread *thread, uintptr_t address) VMS_OR_NOTHING;

/* The code map says which function owns a machine address. It belongs to the process. New code
 * displaces any that it overlaps. Adding and moving are false without memory, and moving also when
 * no code starts at `from`. */
VMS_API bool vms_code_add(uintptr_t start, size_t size, vms_fn fn, vms_tier tier) VMS_OR(false);
VMS_API bool vms_code_move(uintptr_t from, uintptr_t to) VMS_OR(false);
VMS_API void vms_code_remove(uintptr_t start) VMS_OR_NOTHING;

/* The instructions from `offset` in a piece of code up to the next span, and the frames that they
 * stand for: those that were inlined, innermost first, and last the code's own. */
typedef struct vms_code_span {
    size_t offset;
    const vms_location *frames;
    size_t depth; /* 0 where nothing is known but the code's function. */
} vms_code_span;

/* As vms_code_add, with lines and inlined frames. `spans` are copied, and move with the code. Also
 * false if their offsets fall. */
VMS_API bool vms_code_add_spans(uintptr_t start, size_t size, vms_fn fn, vms_tier tier,
                                const vms_code_span *spans, size_t count) VMS_OR(false);

/* Sets `found` to the outermost frame of the code at `address`, if there is any. Safe in signal
 * handlers, also while the map is being changed; never allocates or waits. */
VMS_API bool vms_code_find(uintptr_t address, vms_location *found) VMS_OR(false);

/* The same for all frames at `address`, innermost first. Returns how many there are, which is 0
 * outside all code, and copies the innermost `capacity` of them. */
VMS_API size_t vms_code_frames(uintptr_t address, vms_location *frames, size_t capacity) VMS_OR(0);

/* Records one contended acquisition of `lock` by the current call path. Owner only. */
VMS_API void vms_lock_wait(vms_thread *thread, vms_label lock, uint64_t wait_ns) VMS_OR_NOTHING;

VMS_END_API

#endif
