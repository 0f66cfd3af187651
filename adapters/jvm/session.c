#include "session.h"

#include "../common/naps.h"

jvm_session session;

static bool is_open;              /* Atomic. */
static uint32_t callbacks_inside; /* Atomic. */

bool session_enter(void) {
    __atomic_fetch_add(&callbacks_inside, 1, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&is_open, __ATOMIC_SEQ_CST))
        return true;
    session_leave();
    return false;
}

void session_leave(void) { __atomic_fetch_sub(&callbacks_inside, 1, __ATOMIC_SEQ_CST); }

bool session_is_open(void) { return __atomic_load_n(&is_open, __ATOMIC_SEQ_CST); }

void session_open(void) { __atomic_store_n(&is_open, true, __ATOMIC_SEQ_CST); }

bool session_close(void) {
    enum { NAP_NS = 200000, MOST_NAPS = 10000 };
    __atomic_store_n(&is_open, false, __ATOMIC_SEQ_CST);
    for (int naps = 0; __atomic_load_n(&callbacks_inside, __ATOMIC_SEQ_CST); naps++) {
        if (naps == MOST_NAPS)
            return false;
        nap_ns(NAP_NS);
    }
    return true;
}

bool session_listen(jvmtiEvent event) {
    return !(*session.jvmti)->SetEventNotificationMode(session.jvmti, JVMTI_ENABLE, event, NULL);
}

void session_free(void *memory) { (*session.jvmti)->Deallocate(session.jvmti, memory); }

jfieldID session_field(JNIEnv *jni, const char *class_name, const char *name, const char *type) {
    jclass klass = (*jni)->FindClass(jni, class_name);
    jfieldID field = klass ? (*jni)->GetFieldID(jni, klass, name, type) : NULL;
    (*jni)->ExceptionClear(jni);
    return field;
}

bool session_can(const jvmtiCapabilities *wanted) {
    return !(*session.jvmti)->AddCapabilities(session.jvmti, wanted);
}

void session_allow_references(JNIEnv *jni, jint count) {
    enum { SPARE = 32 };
    (*jni)->EnsureLocalCapacity(jni, count + SPARE);
}
