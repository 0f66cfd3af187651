#include "place.h"

#include "calls.h"
#include "functions.h"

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

uint32_t place_allocating_line(const vm_context *context) {
    for (const vm_frame *frame = context->frame; frame && frame < vm_bottom(context); frame++) {
        vm_frame_kind kind = vm_kind_of(frame->env[VM_ENV_FLAGS]);
        if (kind == VM_FRAME_C)
            continue;
        function found = function_of_frame(frame);
        if (kind == VM_FRAME_RESCUE || (function_id(found) && !function_is_native(found)))
            return frame == context->frame ? vm_allocating_line(frame->iseq, frame->pc)
                                           : vm_line(frame->iseq, frame->pc);
    }
    return 0;
}
