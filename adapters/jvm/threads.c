#include "threads.h"

#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "layout.h"
#include "safe_reader.h"
#include "session.h"

/* The kernel keeps 15 characters of a name. A phase of 0 is "(jvm)". */
typedef struct own_thread {
    const char *pattern;
    vms_fn phase;
    const char *name; /* The whole of it, or NULL. */
} own_thread;

static const own_thread own_threads[] = {
    {"C1 CompilerThre*", VMS_FN_COMPILE, "C1 CompilerThread"},
    {"C2 CompilerThre*", VMS_FN_COMPILE, "C2 CompilerThread"},
    {"JVMCI*", VMS_FN_COMPILE, NULL},
    {"GC Thread#*", VMS_FN_GC, NULL},
    {"G1 *", VMS_FN_GC, NULL},
    {"ZWorker*", VMS_FN_GC, NULL},
    {"ZDriver*", VMS_FN_GC, NULL},
    {"ZDirector", VMS_FN_GC, NULL},
    {"ZStat", VMS_FN_GC, NULL},
    {"ZUncommitter*", VMS_FN_GC, NULL},
    {"ZUnmapper", VMS_FN_GC, NULL},
    {"Shenandoah *", VMS_FN_GC, NULL},
    {"StringDedup*", VMS_FN_GC, NULL},
    {"VM Thread", 0, NULL},
    {"VM Periodic Tas*", 0, "VM Periodic Task Thread"},
    {"RuntimeWorker#*", 0, NULL},
    {"Service Thread", 0, NULL},
    {"Sweeper thread", 0, NULL},
    {"Monitor Deflati*", 0, "Monitor Deflation Thread"},
    {"Notification Th*", 0, NULL},
    {"Reference Handl*", 0, NULL},
    {"Finalizer", 0, NULL},
    {"Signal Dispatch*", 0, NULL},
    {"Common-Cleaner", 0, NULL},
    {"Attach Listener", 0, NULL},
    {"DestroyJavaVM", 0, NULL},
    {"VirtualThread-unblocker", 0, NULL},
    {"JFR *", 0, NULL},
};

static struct {
    pthread_mutex_t lock;
    vms_map by_os_thread;
    vms_fn vm_phase;
    jfieldID address_field;
    pthread_key_t current_key; /* The VM's own, which holds each thread's JavaThread. */
} threads = {.lock = PTHREAD_MUTEX_INITIALIZER};

vms_fn threads_vm_phase(void) { return threads.vm_phase; }

bool threads_is_current(uintptr_t java_thread) {
    return (uintptr_t)pthread_getspecific(threads.current_key) == java_thread;
}

static const own_thread *own_thread_named(const char *name) {
    for (size_t i = 0; i < sizeof own_threads / sizeof *own_threads; i++)
        if (fnmatch(own_threads[i].pattern, name, 0) == 0)
            return &own_threads[i];
    return NULL;
}

/* The caller of find_thread, begin_thread or find_or_begin_own must hold threads.lock. */
static jvm_thread *find_thread(int os_thread) {
    return (jvm_thread *)(uintptr_t)vms_map_get(&threads.by_os_thread, (uintptr_t)os_thread, 0);
}

static void end_thread(jvm_thread *thread) {
    if (!thread)
        return;
    vms_thread_end(thread->recorded);
    free(thread->frames.items);
    free(thread->stack.items);
    free(thread);
}

static jvm_thread *begin_thread(int os_thread, const char *name, jvm_thread start) {
    jvm_thread *thread = malloc(sizeof *thread);
    if (!thread || !vms_map_put(&threads.by_os_thread, os_thread, 0, (uintptr_t)thread)) {
        vms_loss(session.recording, "threads, for lack of memory", 1);
        free(thread);
        return NULL;
    }
    *thread = start;
    thread->is_main = strcmp(name, "main") == 0;
    thread->recorded = vms_thread_begin(session.recording, name, 0, thread);
    vms_thread_bind(thread->recorded, os_thread);
    if (own_thread_named(name))
        vms_thread_mark_service(thread->recorded);
    return thread;
}

static jvm_thread *find_or_begin_own(int os_thread, const char *name) {
    jvm_thread *thread = find_thread(os_thread);
    const own_thread *own = thread ? NULL : own_thread_named(name);
    if (!own)
        return thread;
    return begin_thread(os_thread, own->name ? own->name : name,
                        (jvm_thread){.phase = own->phase ? own->phase : threads.vm_phase,
                                     .runs_pauses = strcmp(name, "VM Thread") == 0});
}

void threads_offer(int os_thread, const char *name) {
    pthread_mutex_lock(&threads.lock);
    find_or_begin_own(os_thread, name);
    pthread_mutex_unlock(&threads.lock);
}

bool threads_is_known(int os_thread) {
    pthread_mutex_lock(&threads.lock);
    bool is_known = find_thread(os_thread);
    pthread_mutex_unlock(&threads.lock);
    return is_known;
}

jvm_thread *threads_current(void) {
    int os_thread = gettid();
    char name[16] = "";
    pthread_mutex_lock(&threads.lock);
    jvm_thread *thread = find_thread(os_thread);
    if (!thread && prctl(PR_GET_NAME, name) == 0)
        thread = find_or_begin_own(os_thread, name);
    pthread_mutex_unlock(&threads.lock);
    return thread;
}

/* The thread may end at any time, so its JavaThread is read with care. `os_thread` may be 0. */
static void take_java_thread(uintptr_t java_thread, int os_thread, const char *name,
                             bool may_begin) {
    jvm_thread found = {0};
    safe_reader reader;
    safe_reader_reset(&reader);
    if (layout.is_usable) {
        found.java_thread = java_thread;
        found.stack_high = safe_read_word(&reader, java_thread + layout.thread.stack_base);
        found.stack_low =
            found.stack_high - safe_read_word(&reader, java_thread + layout.thread.stack_size);
    }
    if (!os_thread && layout.is_usable) {
        uintptr_t described = safe_read_word(&reader, java_thread + layout.thread.os_thread);
        os_thread =
            (int)safe_read_number(&reader, described + layout.thread.os_thread_id, sizeof(int));
    }
    if (reader.has_failed || os_thread <= 0)
        return;
    pthread_mutex_lock(&threads.lock);
    jvm_thread *thread = find_thread(os_thread);
    if (!thread && may_begin) {
        begin_thread(os_thread, name, found);
    } else if (thread) {
        vms_thread_rename(thread->recorded, name);
        thread->stack_low = found.stack_low;
        thread->stack_high = found.stack_high;
        __atomic_store_n(&thread->java_thread, found.java_thread, __ATOMIC_RELEASE);
        /* The main thread has left the phase of starting, though its stacks cannot be read. */
        if (!layout.is_usable && thread->is_main)
            thread->phase = 0;
    }
    pthread_mutex_unlock(&threads.lock);
}

static uintptr_t address_of(JNIEnv *jni, jthread thread) {
    return threads.address_field ? (*jni)->GetLongField(jni, thread, threads.address_field) : 0;
}

static void take_thread(JNIEnv *jni, jthread thread, int os_thread, bool may_begin) {
    jvmtiThreadInfo info;
    if ((*session.jvmti)->GetThreadInfo(session.jvmti, thread, &info))
        return;
    uintptr_t java_thread = address_of(jni, thread);
    if (java_thread && strncmp(info.name, "vmscope", strlen("vmscope")) != 0)
        take_java_thread(java_thread, os_thread, info.name, may_begin);
    session_free(info.name);
    (*jni)->DeleteLocalRef(jni, info.thread_group);
    (*jni)->DeleteLocalRef(jni, info.context_class_loader);
}

void JNICALL threads_on_start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti;
    if (!session_enter())
        return;
    take_thread(jni, thread, gettid(), true);
    session_leave();
}

void JNICALL threads_on_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread) {
    (void)jvmti;
    if (!session_enter())
        return;
    int os_thread = gettid();
    take_thread(jni, thread, os_thread, false);
    pthread_mutex_lock(&threads.lock);
    uintptr_t ended = vms_map_remove(&threads.by_os_thread, (uintptr_t)os_thread, 0);
    pthread_mutex_unlock(&threads.lock);
    end_thread((jvm_thread *)ended);
    session_leave();
}

static void take_all_threads(JNIEnv *jni, bool may_begin) {
    jint count = 0;
    jthread *all = NULL;
    if ((*session.jvmti)->GetAllThreads(session.jvmti, &count, &all))
        return;
    session_allow_references(jni, count);
    for (jint i = 0; i < count; i++) {
        take_thread(jni, all[i], 0, may_begin);
        (*jni)->DeleteLocalRef(jni, all[i]);
    }
    session_free(all);
}

void threads_rename(JNIEnv *jni) { take_all_threads(jni, false); }

void threads_start(void) {
    threads.vm_phase = vms_fn_intern(VMS_KIND_PHASE, "(jvm)", NULL, 0);
    if (session.is_attached)
        return;
    vms_fn starting = vms_fn_intern(VMS_KIND_PHASE, "(jvm start-up)", NULL, 0);
    pthread_mutex_lock(&threads.lock);
    begin_thread(gettid(), "main", (jvm_thread){.phase = starting});
    pthread_mutex_unlock(&threads.lock);
}

void threads_go_live(JNIEnv *jni) {
    jthread current = NULL;
    threads.address_field = session_field(jni, "java/lang/Thread", "eetop", "J");
    if ((*session.jvmti)->GetCurrentThread(session.jvmti, &current))
        return;
    uintptr_t own = address_of(jni, current);
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++)
        if (own && (uintptr_t)pthread_getspecific(key) == own)
            threads.current_key = key;
    session_listen(JVMTI_EVENT_THREAD_END);
    session_listen(JVMTI_EVENT_THREAD_START);
    take_all_threads(jni, true);
}

static bool keep_unless_gone(void *context, vms_map_entry *entry) {
    bool (*const *has_gone)(int os_thread) = context;
    if (has_gone && !(*has_gone)((int)entry->key))
        return true;
    end_thread((jvm_thread *)(uintptr_t)entry->value);
    return false;
}

void threads_reap(bool (*has_gone)(int os_thread)) {
    pthread_mutex_lock(&threads.lock);
    vms_map_visit(&threads.by_os_thread, keep_unless_gone, (void *)&has_gone);
    pthread_mutex_unlock(&threads.lock);
}

void threads_stop(void) {
    pthread_mutex_lock(&threads.lock);
    vms_map_visit(&threads.by_os_thread, keep_unless_gone, NULL);
    vms_map_clear(&threads.by_os_thread);
    pthread_mutex_unlock(&threads.lock);
}
