#include "place.h"

#include "calls.h"
#include "functions.h"

#include <string.h>

void place_next_event(thread *state, vm_context *context) {
    static vms_location stack[PLACE_DEPTH + 1];
    if (session_records(VMS_RECORD_CALLS)) {
        calls_synchronise(state, context);
        return;
    }
    size_t depth = 0;
    for (const vm_frame *frame = context->frame; frame && frame < vm_bottom(context); frame++) {
        if (depth == PLACE_DEPTH) {
            stack[depth++] = (vms_location){.fn = VMS_FN_TRUNCATED};
            vms_loss(session.recording, "stacks cut at 2,048 frames", 1);
            break;
        }
        function found = function_of_frame(frame);
        vms_fn fn = function_role_of(found) == ROLE_REGION ? function_region(frame->self)
                                                           : function_id(found);
        vms_tier tier = function_is_native(found) ? VMS_TIER_NATIVE : place_tier(frame->jit_return);
        if (fn)
            stack[depth++] = (vms_location){fn, tier, 0};
    }
    vms_locate(state->probe, stack, depth);
}

void place_name_frames(const vm_context *context) {
    const vm_frame *frame = context->frame;
    for (int left = PLACE_DEPTH; left > 0 && frame && frame < vm_bottom(context); left--)
        function_of_frame(frame++);
}

/* Lines by instruction. NO_LINE is for code whose lines go to its caller. */
enum { LINE_BITS = 12, NO_LINE = -1 };

static struct known_line {
    uintptr_t key;
    int32_t line;
} known_lines[1 << LINE_BITS];

static bool knows_lines;

void place_forget_lines(void) {
    if (knows_lines)
        memset(known_lines, 0, sizeof known_lines);
    knows_lines = false;
}

static int32_t find_line(const vm_frame *frame, bool innermost) {
    function found = function_of_frame(frame);
    if (vm_kind_of(frame->env[VM_ENV_FLAGS]) != VM_FRAME_RESCUE &&
        (!function_id(found) || function_is_native(found)))
        return NO_LINE;
    return (int32_t)(innermost ? vm_allocating_line : vm_line)(frame->iseq, frame->pc);
}

uint32_t place_allocating_line(const vm_context *context) {
    for (const vm_frame *frame = context->frame; frame && frame < vm_bottom(context); frame++) {
        /* A C frame has no instruction, though old versions shift that NULL too. */
        if ((uintptr_t)frame->pc <= sizeof(VALUE))
            continue;
        bool innermost = frame == context->frame;
        uintptr_t key = (uintptr_t)frame->pc | innermost;
        struct known_line *known =
            &known_lines[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - LINE_BITS)];
        if (VMS_UNLIKELY(known->key != key)) {
            *known = (struct known_line){key, find_line(frame, innermost)};
            knows_lines = true;
        }
        if (known->line != NO_LINE)
            return known->line;
    }
    return 0;
}
