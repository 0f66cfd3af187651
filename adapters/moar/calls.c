#include "calls.h"

#include "../common/arrays.h"
#include "codes.h"
#include "hooks.h"
#include "walk.h"

__attribute__((cold, noinline)) static bool grow_calls(moar_thread *thread) {
    if (GROW(thread->calls, thread->call_capacity, thread->call_count + 1))
        return true;
    vms_loss(session.recording, "calls that there was no memory for", 1);
    return false;
}

__attribute__((always_inline)) static inline void push_call(moar_thread *thread, open_call call,
                                                            bool is_new) {
    if (VMS_UNLIKELY(thread->call_count == thread->call_capacity) && !grow_calls(thread))
        return;
    call.told = 0;
    call.is_reported = session_records(VMS_RECORD_CALLS) && call.fn && !thread->is_starting &&
                       !thread->is_compiling;
    thread->calls[thread->call_count++] = call;
    if (!call.is_reported)
        return;
    if (VMS_UNLIKELY(call.fn == session.compile_phase)) {
        thread->is_compiling = true;
        vms_span_begin(thread->recorded, call.fn);
    } else if (is_new) {
        vms_enter(thread->recorded, call.fn, call.tier, 0);
    } else {
        vms_reenter(thread->recorded, call.fn, call.tier, 0);
    }
}

__attribute__((always_inline)) static inline void pop_call(moar_thread *thread) {
    const open_call *call = &thread->calls[--thread->call_count];
    if (!call->is_reported)
        return;
    if (VMS_UNLIKELY(call->fn == session.compile_phase)) {
        thread->is_compiling = false;
        vms_span_end(thread->recorded, call->fn);
    } else {
        vms_exit(thread->recorded, 0);
    }
}

void calls_open(moar_thread *thread, open_call call) { push_call(thread, call, true); }
void calls_reopen(moar_thread *thread, open_call call) { push_call(thread, call, false); }

void calls_close(moar_thread *thread) {
    if (thread->call_count)
        pop_call(thread);
}

void calls_close_from(moar_thread *thread, size_t index) {
    while (thread->call_count > index)
        pop_call(thread);
}

void calls_move_to_tier(moar_thread *thread, size_t index, vms_tier tier) {
    size_t count = thread->call_count;
    calls_close_from(thread, index);
    for (; index < count; index++) {
        open_call call = thread->calls[index];
        call.tier = (uint8_t)tier;
        calls_reopen(thread, call);
    }
}

/* The VM rebuilds the outermost inlined call first, so that one takes all above it along. */
void calls_uninline(moar_thread *thread, const MVMFrame *own) {
    size_t first = thread->call_count;
    while (first && thread->calls[first - 1].is_guest &&
           thread->calls[first - 1].frame == thread->calls[thread->call_count - 1].frame)
        first--;
    if (first == thread->call_count || thread->calls[first].fn != code_fn_of(own->static_info))
        return;
    thread->calls[first].is_guest = false;
    for (size_t i = first; i < thread->call_count; i++)
        thread->calls[i].frame = own->work;
}

void calls_on_enter(MVMThreadContext *tc, MVMStaticFrame *frame, MVMuint64 mode) {
    static const uint8_t tiers[] = {[MVM_PROFILE_ENTER_NORMAL] = VMS_TIER_INTERP,
                                    [MVM_PROFILE_ENTER_SPESH] = VMS_TIER_SPEC,
                                    [MVM_PROFILE_ENTER_SPESH_INLINE] = VMS_TIER_SPEC_INLINED,
                                    [MVM_PROFILE_ENTER_JIT] = VMS_TIER_JIT,
                                    [MVM_PROFILE_ENTER_JIT_INLINE] = VMS_TIER_JIT_INLINED};
    moar_thread *thread = this_thread;
    if (!thread)
        return;
    push_call(thread,
              (open_call){.frame = tc->cur_frame->work,
                          .fn = code_fn_of(frame),
                          .tier = tiers[mode],
                          .is_guest = mode == MVM_PROFILE_ENTER_SPESH_INLINE ||
                                      mode == MVM_PROFILE_ENTER_JIT_INLINE},
              true);
}

__attribute__((cold)) static void exit_out_of_turn(moar_thread *thread, frame_identity frame) {
    size_t end = thread->call_count;
    while (end && thread->calls[end - 1].frame != frame)
        end--;
    vms_loss(session.recording, "returns that did not match the stack", 1);
    if (end)
        calls_close_from(thread, end - 1);
}

void calls_on_exit(MVMThreadContext *tc) {
    moar_thread *thread = this_thread;
    if (!thread)
        return;
    frame_identity frame = tc->cur_frame->work;
    if (VMS_LIKELY(thread->call_count && thread->calls[thread->call_count - 1].frame == frame))
        pop_call(thread);
    else
        exit_out_of_turn(thread, frame);
}

void calls_on_unwind(MVMThreadContext *tc) {
    moar_thread *thread = this_thread;
    if (thread)
        calls_close_from(thread,
                         thread_first_call_in(thread, thread->call_count, tc->cur_frame->work));
}

/* A call with a Junction for an argument returns here, past its profiling instructions, once that
 * is threaded. */
static MVMuint64 on_return(MVMThreadContext *tc) {
    calls_on_unwind(tc);
    return MVM_frame_try_return(tc);
}

/* A multi candidate whose signature does not bind leaves this way, past its profiling instructions.
 */
static MVMuint64 on_bare_return(MVMThreadContext *tc) {
    calls_on_unwind(tc);
    return MVM_frame_try_return_no_exit_handlers(tc);
}

/* No profiling instruction fires for the inlined calls that an exception leaves in the frame that
 * catches it. */
static void on_unwind_to(MVMThreadContext *tc, MVMFrame *target, MVMuint8 *address,
                         MVMuint32 offset, MVMObject *result, void *jit_label) {
    MVM_frame_unwind_to(tc, target, address, offset, result, jit_label);
    moar_thread *thread = this_thread;
    if (!thread || !thread->call_count || !thread->calls[thread->call_count - 1].is_guest)
        return;
    size_t first = thread_first_call_in(thread, thread->call_count, tc->cur_frame->work);
    if (first < thread->call_count)
        calls_close_from(thread, first + !thread->calls[first].is_guest + walk_open_inlines(tc));
}

const hook call_hooks[] = {HOOK(MVM_frame_try_return_no_exit_handlers, on_bare_return),
                           HOOK(MVM_frame_try_return, on_return),
                           HOOK(MVM_frame_unwind_to, on_unwind_to),
                           {0}};
