#include "native_frames.h"

/* An address in the machine frame that runs `frame`, or 0 if Python code called that. */
static uintptr_t entry_of(const py_frame *frame, const void **next_entry) {
#if PYTHON_FROM(12)
    (void)next_entry;
    return frame->previous && frame_is_shim(frame->previous) ? (uintptr_t)frame->previous : 0;
#else
    const _PyCFrame *entry = frame->is_entry ? *next_entry : NULL;
    if (entry)
        *next_entry = entry->previous;
    return (uintptr_t)entry;
#endif
}

/* With calls, `stack` has native functions too. */
static void find_entries(void *context, const vms_location *stack, uintptr_t *entries,
                         size_t depth) {
    const PyThreadState *state = context;
#if PYTHON_FROM(12)
    const void *next_entry = NULL;
#else
    const void *next_entry = state->cframe;
#endif
    size_t at = 0;
    for (const py_frame *frame = current_frame(state); frame && at < depth;
         frame = frame->previous) {
        if (frame_is_shim(frame))
            continue;
        uintptr_t entry = entry_of(frame, &next_entry);
        const code_record *record = codes_of(frame);
        if (record->role != ROLE_PROGRAM || !code_has_begun(record, frame_position(frame)))
            continue;
        while (at < depth && stack[at].fn != record->fn)
            at++;
        if (at < depth)
            entries[at++] = entry;
    }
}

void native_frames_locate(py_thread *thread) {
    vms_locate_native(thread->target, find_entries, thread->state);
}
