/* On-stack replacement and deoptimisation, on the threads that run the program. */
#include <stdio.h>

#include "calls.h"
#include "hooks.h"
#include "specialisations.h"
#include "walk.h"

static bool counts(const moar_thread *thread) {
    return thread && !thread->is_starting && session_records(VMS_RECORD_JIT);
}

/* The frame is named, so that the recorder leaves tiers to calls.c, which knows the inlined. */
static void report(moar_thread *thread, vms_jit_kind kind, vms_tier tier, vms_label reason) {
    vms_location place = walk_locate(thread);
    if (place.fn && place.fn != session.compile_phase)
        vms_jit(thread->recorded, &(vms_jit_event){.size = sizeof(vms_jit_event),
                                                   .kind = kind,
                                                   .tier = tier,
                                                   .fn = place.fn,
                                                   .line = place.line,
                                                   .reason = reason});
}

static size_t first_call_in(const moar_thread *thread, const MVMFrame *frame) {
    return thread ? thread_first_call_in(thread, thread->call_count, frame->work) : 0;
}

static void on_osr_poll(MVMThreadContext *tc) {
    MVM_spesh_osr_poll_for_result(tc);
    const MVMSpeshCandidate *candidate = tc->cur_frame->spesh_cand;
    moar_thread *thread = this_thread;
    if (!candidate || !thread)
        return;
    vms_tier tier = candidate->body.jitcode ? VMS_TIER_JIT : VMS_TIER_SPEC;
    if (counts(thread))
        report(thread, VMS_JIT_OSR, tier, 0);
    calls_move_to_tier(thread, first_call_in(thread, tc->cur_frame), tier);
}

static vms_label describe_guard(const MVMSpeshCandidate *candidate, MVMuint16 opcode,
                                MVMuint16 slot) {
    static const struct {
        const char *words;
        MVMuint16 opcode;
        bool names_type;
    } reasons[] = {{"expected type ", MVM_OP_sp_guard, true},
                   {"expected an instance of ", MVM_OP_sp_guardconc, true},
                   {"expected the type object ", MVM_OP_sp_guardtype, true},
                   {"expected an object of another language", MVM_OP_sp_guardhll, false},
                   {"expected to call another routine", MVM_OP_sp_guardsf, false},
                   {"expected to call a closure of this frame", MVM_OP_sp_guardsfouter, false},
                   {"expected the same object as before", MVM_OP_sp_guardobj, false},
                   {"expected any other object", MVM_OP_sp_guardnotobj, false},
                   {"expected a defined value", MVM_OP_sp_guardjustconc, false},
                   {"expected a type object", MVM_OP_sp_guardjusttype, false},
                   {"expected a value other than 0", MVM_OP_sp_guardnonzero, false},
                   {"a mixin changed an object's type", MVM_OP_sp_rebless, false}};
    for (size_t i = 0; i < sizeof reasons / sizeof *reasons; i++) {
        if (reasons[i].opcode != opcode)
            continue;
        const char *type = "";
        if (reasons[i].names_type)
            type = ((const MVMSTable *)candidate->body.spesh_slots[slot])->debug_name;
        char text[512];
        snprintf(text, sizeof text, "%s%s", reasons[i].words, type ? type : "(anonymous)");
        return vms_label_intern(text);
    }
    return 0;
}

static vms_label reason_for(const MVMSpeshCandidate *candidate, uint32_t deopt_index) {
    const specialisation *special = specialisation_of(candidate);
    for (uint32_t i = 0; special && i < special->guards.count; i++) {
        const mark *guard = &special->guards.rows[i];
        if (guard->offset == deopt_index)
            return describe_guard(candidate, guard->value >> 16, (MVMuint16)guard->value);
    }
    return vms_label_intern("a guard failed");
}

/* One object may go to several registers. */
static uint64_t objects_to_rebuild(const MVMSpeshCandidate *candidate, MVMint32 deopt_index) {
    const MVMSpeshPEADeopt *replaced = &candidate->body.deopt_pea;
    const MVMSpeshPEADeoptPoint *points = replaced->deopt_point;
    uint64_t count = 0;
    for (size_t i = 0; i < replaced->deopt_point_num; i++) {
        bool is_new = points[i].deopt_point_idx == deopt_index;
        for (size_t j = 0; is_new && j < i; j++)
            is_new = points[j].deopt_point_idx != deopt_index ||
                     points[j].materialize_info_idx != points[i].materialize_info_idx;
        count += is_new;
    }
    return count;
}

/* Begins to count a deoptimisation, and gives the time. A counter to which 0 is added still shows
 * as measured. */
static uint64_t begin_counting(const MVMSpeshCandidate *candidate, MVMint32 deopt_index) {
    vms_deopt_add(VMS_DEOPT_COUNT, 1);
    vms_deopt_add(VMS_DEOPT_FRAMES, 0);
    vms_deopt_add(VMS_DEOPT_VALUES, 0);
    vms_deopt_add(VMS_DEOPT_OBJECTS, objects_to_rebuild(candidate, deopt_index));
    return vms_now_ns();
}

static void finish_deopt(moar_thread *thread, size_t first_call, uint64_t start_ns) {
    if (start_ns)
        vms_deopt_add(VMS_DEOPT_TIME_NS, vms_now_ns() - start_ns);
    if (thread)
        calls_move_to_tier(thread, first_call, VMS_TIER_INTERP);
}

static void on_deopt_one(MVMThreadContext *tc, MVMuint32 deopt_index) {
    moar_thread *thread = this_thread;
    const MVMSpeshCandidate *candidate = tc->cur_frame->spesh_cand;
    size_t first_call = first_call_in(thread, tc->cur_frame);
    uint64_t start_ns = 0;
    if (candidate && counts(thread)) {
        report(thread, VMS_JIT_DEOPT_ONE, VMS_TIER_INTERP, reason_for(candidate, deopt_index));
        start_ns = begin_counting(candidate, (MVMint32)deopt_index);
    }
    MVM_spesh_deopt_one(tc, deopt_index);
    finish_deopt(thread, first_call, start_ns);
}

/* This only marks the frames. Each is deoptimised when a return reaches it. */
static void on_deopt_all(MVMThreadContext *tc) {
    if (counts(this_thread))
        report(this_thread, VMS_JIT_DEOPT_ALL, VMS_TIER_INTERP,
               vms_label_intern("a mixin changed an object's type"));
    MVM_spesh_deopt_all(tc);
}

static void on_marked_frame(MVMThreadContext *tc) {
    moar_thread *thread = this_thread;
    MVMFrame *frame = MVM_callstack_record_to_frame(tc->stack_top);
    MVMint32 index = MVM_spesh_deopt_find_inactive_frame_deopt_idx(tc, frame, frame->spesh_cand);
    size_t first_call = first_call_in(thread, frame);
    uint64_t start_ns = index >= 0 && counts(thread) ? begin_counting(frame->spesh_cand, index) : 0;
    MVM_spesh_deopt_during_unwind(tc);
    if (index >= 0)
        finish_deopt(thread, first_call, start_ns);
}

static void on_uninline(MVMThreadContext *tc, MVMFrame *frame, MVMStaticFrame *routine,
                        MVMCode *closure) {
    MVM_frame_setup_deopt(tc, frame, routine, closure);
    if (this_thread)
        calls_uninline(this_thread, frame);
    if (counts(this_thread)) {
        vms_deopt_add(VMS_DEOPT_FRAMES, 1);
        vms_deopt_add(VMS_DEOPT_VALUES, routine->body.num_locals + routine->body.num_lexicals);
    }
}

const hook optimiser_hooks[] = {HOOK(MVM_spesh_osr_poll_for_result, on_osr_poll),
                                HOOK(MVM_spesh_deopt_one, on_deopt_one),
                                HOOK(MVM_spesh_deopt_all, on_deopt_all),
                                HOOK(MVM_spesh_deopt_during_unwind, on_marked_frame),
                                HOOK(MVM_frame_setup_deopt, on_uninline),
                                {0}};
