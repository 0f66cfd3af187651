#include "threads.h"

#include <pthread.h>

#include "own_work.h"
#include "session.h"
#include "visits.h"

static const thread_listener *listener;
static uint64_t scanned_up_to; /* A state's id. */
static bool scan_requested;    /* Set by the service thread, cleared by the scan (relaxed). */

/* A thread that C code started gets a new state each time that it calls into Python. In between,
 * its py_thread is parked here, so that all the visits make one thread. Without the global lock
 * every thread is parked, because no other can report what it frees as it ends. */
static pthread_key_t parked;

/* Finalisers can run on a state after its dictionary has gone, and must not attach it again. */
static __thread uint64_t ended_state_id;

static const char sentinel_key[] = "vmscope.thread";

py_thread *threads_any(void) {
    py_thread *thread = FREE_THREADED ? threads_known(current_state()) : threads_running.thread;
    if (!thread && !world_is_stopped_by_caller()) {
        thread = scanned_up_to ? pthread_getspecific(parked) : NULL;
        return thread && thread->recording == session.recording ? thread : NULL;
    }
    return thread ? thread : thread_table_oldest();
}

void threads_end(py_thread *thread) {
    listener->after_last_frame(thread);
    if (thread->calibrating) {
        thread->end_requested = true;
        return;
    }
    vms_thread_end(thread->own);
    free(thread->located.frames);
    free(thread->walked.frames);
    free(thread->walked.locations);
    free(thread->chain.frames);
    free(thread->chain.locations);
    free(thread);
}

static void end_parked(void *thread) { threads_end(thread); }

static void on_state_cleared(PyObject *sentinel) {
    PyThreadState *state = PyCapsule_GetPointer(sentinel, sentinel_key);
    /* The state may be gone, if the program has got hold of its dictionary. */
    uint64_t id = (uintptr_t)PyCapsule_GetContext(sentinel);
    bool is_own = state == current_state() && state->id == id;
    if (is_own)
        ended_state_id = id;
    listener->before_switch();
    py_thread *thread = thread_table_remove(state, id);
    if (!thread)
        return;
    __atomic_fetch_add(&threads_epoch, 1, __ATOMIC_RELAXED);
    if (thread == threads_running.thread)
        threads_running = (running_thread){0};
    listener->after_last_frame(thread);
    thread->located.depth = 0;
    __atomic_store_n(&thread->state, NULL, __ATOMIC_RELAXED);
    if (!is_own || (thread->from_python && !FREE_THREADED) || pthread_getspecific(parked) ||
        pthread_setspecific(parked, thread))
        threads_end(thread);
}

/* Without the global lock, an object that another thread drops is freed by its maker, whenever that
 * next runs. This takes a new object from its maker, so that it dies at once. */
static PyObject *disown(PyObject *object) {
#if FREE_THREADED
    if (object && PyUnstable_Object_IsUniquelyReferenced(object)) {
        object->ob_tid = 0;
        object->ob_ref_local = 0;
        object->ob_ref_shared = _Py_REF_SHARED(1, _Py_REF_MERGED);
    }
#endif
    return object;
}

/* Python has no hook for the end of a thread, but it drops the state's dictionary then. */
static bool watch_for_end(PyThreadState *state) {
    if (!state->dict && !(state->dict = disown(PyDict_New())))
        return false;
    /* It is a root, so the collector has no use for it, and gc.get_objects would keep it alive. */
    PyObject_GC_UnTrack(state->dict);
    if (PyDict_GetItemString(state->dict, sentinel_key))
        return true;
    PyObject *sentinel = disown(PyCapsule_New(state, sentinel_key, NULL));
    bool watched = sentinel && !PyCapsule_SetContext(sentinel, (void *)(uintptr_t)state->id) &&
                   !PyDict_SetItemString(state->dict, sentinel_key, sentinel) &&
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

static void find_machine_stack(py_thread *thread) {
    pthread_attr_t attributes;
    void *start;
    size_t size;
    int saved_errno = errno;
    if (!pthread_getattr_np(pthread_self(), &attributes)) {
        if (!pthread_attr_getstack(&attributes, &start, &size))
            thread->machine_stack = (address_range){(uintptr_t)start, (uintptr_t)start + size};
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
}

static py_thread *new_thread(PyThreadState *state) {
    py_thread *thread = calloc(1, sizeof *thread);
    if (!thread)
        return NULL;
    bool is_own = state == current_state();
    if (is_own)
        find_machine_stack(thread);
    SCRATCH char name[TEXT_SIZE];
    thread_origin origin = listener->origin_of(state, name);
    thread->own = thread->target =
        vms_thread_begin(session.recording, origin.name, origin.parent, thread);
    if (!thread->own) {
        free(thread);
        return NULL;
    }
    thread->recording = session.recording;
    thread->from_python = origin.from_python;
    /* Until a state has run a frame, it may not have an OS thread, or have its maker's id. */
    thread->bound = is_own || state->datastack_chunk;
    if (!is_own)
        vms_thread_bind(thread->own,
                        thread->bound ? (int)state->native_thread_id : VMS_OS_THREAD_NONE);
    return thread;
}

static py_thread *attach(PyThreadState *state) {
#if PYTHON_FROM(12)
    if (state->_status.finalizing)
        return NULL;
#endif
    if (visits_own(state) || !watch_for_end(state))
        return NULL;
    py_thread *thread = state == current_state() ? unpark() : NULL;
    if (!thread && !(thread = new_thread(state)))
        return NULL;
    if (!thread_table_add(state, thread)) {
        threads_end(thread);
        return NULL;
    }
    __atomic_store_n(&thread->state, state, __ATOMIC_RELAXED);
    return thread;
}

py_thread *threads_switch(PyThreadState *state, bool may_attach) {
    if (!in_main_interpreter(state) || !session.features)
        return NULL;
    uint64_t epoch = __atomic_load_n(&threads_epoch, __ATOMIC_RELAXED);
    py_thread *thread = threads_find(state);
    if (!thread && may_attach && scanned_up_to && state->id != ended_state_id) {
        own_work work = own_work_begin();
        thread = attach(state);
        own_work_end(work);
    }
    if (!thread)
        return NULL;
    if (!thread->bound) {
        thread->bound = true;
        find_machine_stack(thread);
        vms_thread_bind(thread->own, VMS_OS_THREAD_SELF);
    }
    if (!FREE_THREADED)
        listener->before_switch();
    if (!FREE_THREADED && recording(VMS_RECORD_TRACE) && threads_running.thread) {
        vms_trace_running(threads_running.thread->own, false);
        vms_trace_running(thread->own, true);
    }
    threads_running = (running_thread){state, thread, epoch};
    return thread;
}

void threads_welcome(PyThreadState *state) {
    bool is_new = !threads_find(state);
    py_thread *thread = threads_current(state);
    if (thread && is_new)
        listener->on_scan(thread, true);
}

void threads_scan(void) {
    __atomic_store_n(&scan_requested, false, __ATOMIC_RELAXED);
    if (!session.features)
        return;
    world_stop();
    own_work work = own_work_begin();
    uint64_t newest = scanned_up_to;
    for (PyThreadState *state = PyInterpreterState_ThreadHead(session.interpreter); state;
         state = PyThreadState_Next(state)) {
        py_thread *thread = threads_find(state);
        bool is_new = !thread && state->id > scanned_up_to;
        if (is_new)
            thread = attach(state);
        if (thread)
            listener->on_scan(thread, is_new);
        newest = Py_MAX(newest, state->id);
    }
    scanned_up_to = newest;
    own_work_end(work);
    world_resume();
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

static void create_key(void) { pthread_key_create(&parked, end_parked); }

void threads_init(const thread_listener *given) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_key);
    listener = given;
}

void threads_uninstall(void) {
    threads_running = (running_thread){0};
    __atomic_fetch_add(&threads_epoch, 1, __ATOMIC_RELAXED);
    scanned_up_to = 0;
    thread_table_clear(threads_end);
}
