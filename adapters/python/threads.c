#include "threads.h"

#include <pthread.h>

#include "hooks.h"
#include "memory.h"
#include "own_work.h"
#include "peek.h"
#include "session.h"
#include "thread_starts.h"

running_thread threads_running;

static vms_map threads;        /* By state and its id. */
static uint64_t scanned_up_to; /* A state's id. Read by the service thread (relaxed). */
static bool scan_requested;    /* Set by the service thread, cleared by the scan (relaxed). */

/* A thread that C code started gets a new state each time that it calls into Python. In between,
 * its py_thread is parked here, so that all the visits make one thread. */
static pthread_key_t parked;

/* Finalisers can run on a state after its dictionary has gone, and must not attach it again. */
static __thread uint64_t ended_state_id;

static const char sentinel_key[] = "vmscope.thread";

py_thread *threads_find(const PyThreadState *state) {
    return (py_thread *)vms_map_get(&threads, (uintptr_t)state, state->id);
}

static bool take_first(void *found, vms_map_entry *entry) {
    *(py_thread **)found = (py_thread *)entry->value;
    return true;
}

py_thread *threads_any(void) {
    py_thread *thread = threads_running.thread;
    if (!thread)
        vms_map_visit(&threads, take_first, &thread);
    return thread;
}

void threads_end(py_thread *thread) {
    if (thread->calibrating) {
        thread->end_requested = true;
        return;
    }
    vms_thread_end(thread->own);
    free(thread->sample.frames);
    free(thread);
}

static void end_parked(void *thread) { threads_end(thread); }

static void on_state_cleared(PyObject *sentinel) {
    PyThreadState *state = PyCapsule_GetPointer(sentinel, sentinel_key);
    bool is_own = state == current_state();
    if (is_own)
        ended_state_id = state->id;
    py_thread *thread = (py_thread *)vms_map_remove(&threads, (uintptr_t)state, state->id);
    if (!thread)
        return;
    memory_settle();
    if (thread == threads_running.thread)
        threads_running = (running_thread){0};
    __atomic_store_n(&thread->state, NULL, __ATOMIC_RELAXED);
    if (!is_own || thread->from_python || pthread_getspecific(parked) ||
        pthread_setspecific(parked, thread))
        threads_end(thread);
}

/* Python has no hook for the end of a thread, but it drops the state's dictionary then. */
static bool watch_for_end(PyThreadState *state) {
    if (!state->dict && !(state->dict = PyDict_New()))
        return false;
    if (PyDict_GetItemString(state->dict, sentinel_key))
        return true;
    PyObject *sentinel = PyCapsule_New(state, sentinel_key, NULL);
    bool watched = sentinel && !PyDict_SetItemString(state->dict, sentinel_key, sentinel) &&
                   !PyCapsule_SetDestructor(sentinel, on_state_cleared);
    Py_XDECREF(sentinel);
    return watched;
}

static py_thread *unpark(void) {
    py_thread *thread = pthread_getspecific(parked);
    pthread_setspecific(parked, NULL);
    if (!thread || thread->recording == session.recording)
        return thread;
    threads_end(thread);
    return NULL;
}

static py_thread *new_thread(PyThreadState *state) {
    py_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    thread_origin origin = thread_starts_origin(state);
    thread->own = thread->probe =
        vms_thread_begin(session.recording, origin.name, origin.parent, thread);
    if (!thread->own) {
        free(thread);
        return NULL;
    }
    thread->recording = session.recording;
    thread->from_python = origin.from_python;
    /* Another thread's state may not have its OS thread yet. */
    if (state == current_state())
        __atomic_store_n(&thread->bound, true, __ATOMIC_RELAXED);
    else
        vms_thread_bind(thread->own, VMS_OS_THREAD_NONE);
    return thread;
}

static py_thread *attach(PyThreadState *state) {
#if PYTHON_FROM(12)
    if (state->_status.finalizing)
        return NULL;
#endif
    if (!watch_for_end(state))
        return NULL;
    py_thread *thread = state == current_state() ? unpark() : NULL;
    if (!thread && !(thread = new_thread(state)))
        return NULL;
    if (!vms_map_put(&threads, (uintptr_t)state, state->id, (uintptr_t)thread)) {
        threads_end(thread);
        return NULL;
    }
    __atomic_store_n(&thread->state, state, __ATOMIC_RELAXED);
    return thread;
}

py_thread *threads_switch(PyThreadState *state, bool may_attach) {
    if (!in_main_interpreter(state) || !session.features)
        return NULL;
    py_thread *thread = threads_find(state);
    if (!thread && may_attach && scanned_up_to && state->id != ended_state_id) {
        own_work work = own_work_begin();
        thread = attach(state);
        own_work_end(work);
    }
    if (!thread)
        return NULL;
    if (!__atomic_exchange_n(&thread->bound, true, __ATOMIC_RELAXED))
        vms_thread_bind(thread->own, VMS_OS_THREAD_SELF);
    memory_settle();
    if (recording(VMS_RECORD_TRACE) && threads_running.thread) {
        vms_trace_running(threads_running.thread->own, false);
        vms_trace_running(thread->own, true);
    }
    threads_running = (running_thread){state, thread};
    return thread;
}

void threads_scan(void) {
    __atomic_store_n(&scan_requested, false, __ATOMIC_RELAXED);
    if (!session.features)
        return;
    own_work work = own_work_begin();
    uint64_t newest = scanned_up_to;
    for (PyThreadState *state = PyInterpreterState_ThreadHead(session.interpreter); state;
         state = PyThreadState_Next(state)) {
        py_thread *thread = threads_find(state);
        bool is_new = !thread && state->id > scanned_up_to;
        if (is_new)
            thread = attach(state);
        if (thread)
            hooks_attach(thread, is_new);
        newest = Py_MAX(newest, state->id);
    }
    __atomic_store_n(&scanned_up_to, newest, __ATOMIC_RELAXED);
    own_work_end(work);
}

static int scan_when_asked(void *unused) {
    (void)unused;
    threads_scan();
    return 0;
}

void threads_request_scan(void) {
    if (Py_IsInitialized() && !__atomic_exchange_n(&scan_requested, true, __ATOMIC_RELAXED) &&
        Py_AddPendingCall(scan_when_asked, NULL))
        __atomic_store_n(&scan_requested, false, __ATOMIC_RELAXED);
}

/* A state counts once it has been seen twice. One that lasts for a single callback would be gone
 * before the scan, and one that Python is starting is about to be scanned anyway. */
void threads_watch(void) {
    static uint64_t seen_before;
    const PyThreadState *newest = PyInterpreterState_ThreadHead(session.interpreter);
    uint64_t id;
    if (!newest || !peek(&id, &newest->id, sizeof id))
        return;
    if (id == seen_before && id > __atomic_load_n(&scanned_up_to, __ATOMIC_RELAXED))
        threads_request_scan();
    seen_before = id;
}

static void create_key(void) { pthread_key_create(&parked, end_parked); }

void threads_install(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    thread_starts_install();
    threads_scan();
}

static bool end_entry(void *unused, vms_map_entry *entry) {
    (void)unused;
    threads_end((py_thread *)entry->value);
    return false;
}

void threads_uninstall(void) {
    threads_running = (running_thread){0};
    __atomic_store_n(&scanned_up_to, 0, __ATOMIC_RELAXED);
    vms_map_visit(&threads, end_entry, NULL);
}
