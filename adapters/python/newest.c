#include "newest.h"

#include "session.h"

#if FREE_THREADED
__thread newest_block newest_spare;
#else
newest_block newest_allocation;
#endif

PER_THREAD uintptr_t untracked_block;

static vms_label integer_label;
static void (*report_missing_class)(void);

void newest_start(void (*on_missing_class)(void)) {
    integer_label = FREE_THREADED ? vms_label_intern("int") : 0;
    report_missing_class = on_missing_class;
}

void newest_report_slowly(const PyObject *unless) {
    py_thread *thread = newest_allocation.thread;
    newest_allocation.thread = NULL;
    if (newest_holds(unless)) {
        untracked_block = newest_allocation.address;
        return;
    }
    vms_alloc(thread->target, newest_allocation.address, newest_allocation.bytes,
              newest_allocation.type, newest_allocation.line, newest_allocation.flags);
    if (PYTHON_FROM(13) && !FREE_THREADED && VMS_UNLIKELY(!newest_allocation.type))
        report_missing_class();
}

/* A call hook is given the offset of an instruction that was instrumented, or that raises. */
bool newest_may_be_for_hook(void) {
#if FREE_THREADED
    const py_thread *thread = newest_allocation.thread;
    if (!thread || newest_allocation.type != integer_label ||
        !recording(VMS_RECORD_CALLS | VMS_RECORD_TYPES))
        return false;
    const py_frame *frame = current_frame(thread->state);
    int opcode = frame && !frame_is_shim(frame) ? frame_opcode(frame) : CACHE;
    return opcode >= MIN_INSTRUMENTED_OPCODE || opcode == RAISE_VARARGS || opcode == RERAISE;
#else
    return true;
#endif
}
