/* Turns the frames of a walk into locations, without the global lock. */
#include "walker.h"

#include "bytecode_copies.h"
#include "codes.h"
#include "hooks.h"

static callee_names native_names;

static void add(vms_naming *naming, vms_fn fn, vms_tier tier, uint32_t line) {
    naming->stack[naming->stack_depth++] = (vms_location){fn, tier, line};
}

/* The innermost frame may have been on its way in or out, and its time is then its caller's. */
static void name_frames(vms_naming *naming, vms_tier tier) {
    const walked_frame *frames = naming->frames;
    bool is_innermost = true;
    for (size_t i = WALK_HEADER_FRAMES; i < naming->depth; i++) {
        code_record *record = codes_of_sampled(frames[i].code, frames[i].function);
        ptrdiff_t position =
            record ? bytecode_position_quickly(frames[i].code, walked_copy(&frames[i]),
                                               frames[i].offset, record->length)
                   : 0;
        if (!record || position < -1 || position >= (ptrdiff_t)record->length) {
            if (i > WALK_HEADER_FRAMES)
                add(naming, VMS_FN_UNKNOWN, VMS_TIER_INTERP, 0);
            continue;
        }
        if (record->role != ROLE_PROGRAM || !code_has_begun(record, position))
            continue;
        add(naming, record->fn, is_innermost ? tier : VMS_TIER_INTERP, record->lines[position]);
        if (naming->entries)
            naming->entries[naming->stack_depth - 1] = frames[i].entry;
        record->ticks += is_innermost;
        if (FREE_THREADED && is_innermost)
            record->sampled_copy = walked_copy(&frames[i]);
        is_innermost = false;
    }
}

bool walker_name(void *context, vms_thread *handle, vms_naming *naming) {
    (void)context, (void)handle;
    const walk_header *header = naming->frames;
    naming->stack_depth = 0;
    if (naming->depth < WALK_HEADER_FRAMES)
        return true;
    if (header->lacks_hooks)
        threads_request_scan();
    vms_fn native = header->running.kind ? callee_fn(&native_names, &header->running, vms_read) : 0;
    if (native)
        add(naming, native, VMS_TIER_NATIVE, 0);
    else if (header->awaits_collector)
        add(naming, VMS_FN_GC, VMS_TIER_INTERP, 0);
    else if (header->is_in_profiler)
        add(naming, VMS_FN_PROFILER, VMS_TIER_INTERP, 0);
    codes_lock();
    name_frames(naming, header->is_compiled ? VMS_TIER_JIT : VMS_TIER_INTERP);
    codes_unlock();
    return true;
}
