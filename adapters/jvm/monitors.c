/* A virtual thread may end its wait on another OS thread, so the start is kept in JVMTI's storage,
 * which goes with it. */
#include "monitors.h"

#include "namer.h"
#include "names.h"
#include "session.h"

static void locate_wait(JNIEnv *jni, jvm_thread *own, jobject object, uint64_t start_ns) {
    own->awaited_lock = type_label_of_reference((*jni)->GetObjectClass(jni, object));
    namer_locate(own, true);
    own->located_wait_ns = start_ns;
}

/* The stack is walked now, since at the end of the wait that would hold the monitor up. */
void JNICALL monitors_on_wait(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object) {
    (void)thread;
    if (!session_enter())
        return;
    jvm_thread *own = vms_is_paused(session.recording) ? NULL : threads_current();
    uint64_t start_ns = vms_now_ns();
    if (own && !(*jvmti)->SetThreadLocalStorage(jvmti, NULL, (void *)(uintptr_t)start_ns))
        locate_wait(jni, own, object, start_ns);
    session_leave();
}

void JNICALL monitors_on_wait_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object) {
    (void)thread;
    uint64_t end_ns = vms_now_ns();
    if (!session_enter())
        return;
    void *stored = NULL;
    jvm_thread *own = threads_current();
    if (own && !(*jvmti)->GetThreadLocalStorage(jvmti, NULL, &stored) && stored) {
        uint64_t start_ns = (uintptr_t)stored;
        (*jvmti)->SetThreadLocalStorage(jvmti, NULL, NULL);
        if (own->located_wait_ns != start_ns)
            locate_wait(jni, own, object, start_ns);
        vms_lock_wait(own->recorded, own->awaited_lock, end_ns - start_ns);
        own->located_wait_ns = 0;
    }
    session_leave();
}

void monitors_start(void) {
    if (!vms_records(session.recording, VMS_RECORD_LOCKS))
        return;
    session_listen(JVMTI_EVENT_MONITOR_CONTENDED_ENTERED);
    session_listen(JVMTI_EVENT_MONITOR_CONTENDED_ENTER);
}
