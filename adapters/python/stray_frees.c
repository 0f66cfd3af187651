#include "stray_frees.h"

#include "session.h"
#include "threads.h"

static brief_lock lock;
static vms_thread *stand_in;

void stray_frees_report(const void *block) {
    if (!FREE_THREADED || !recording(VMS_RECORD_LIVE))
        return;
    brief_lock_take(&lock);
    if (!stand_in) {
        static py_thread without_state;
        stand_in = vms_thread_begin(session.recording, "(native frees)", 0, &without_state);
        vms_thread_bind(stand_in, VMS_OS_THREAD_NONE);
        vms_thread_mark_service(stand_in);
    }
    vms_free(stand_in, (uintptr_t)block, 0, VMS_FREED_DIRECTLY);
    brief_lock_drop(&lock);
}

void stray_frees_end(void) {
    vms_thread_end(stand_in);
    stand_in = NULL;
}
