#include "threads.h"

#include <pthread.h>

#include "attach.h"
#include "hooks.h"
#include "memory.h"
#include "own_work.h"
#include "session.h"
#include "tasks.h"
#include "thread_starts.h"

running_thread threads_running;

static vms_map threads;        /* By state and its id. */
static uint64_t scanned_up_to; /* A state's id. */
static bool scan_requested;    /* Set by the service thread, cleared by the scan (relaxed). */

/* Held to change `threads`, and to read it without the global lock. */
static pthread_mutex_t threads_lock = PTHREAD_MUTEX_INITIALIZER;

/* A thread that C code started gets a new state each time that it calls into Python. In between,
 * its py_thread is parked here, so that all the visits make one thread. */
static pthread_key_t parked;

/* Finalisers can run on a state after its dictionary has gone, and must not attach it again. */
static __thread uint64_t ended_state_id;

static const char sentinel_key[] = "vmscope.thread";

py_thread *threads_find(const PyThreadState *state) {
    return (py_thread *)vms_map_get(&threads, (uintptr_t)state, state->id);
}

uint32_t threads_id_of(const PyThreadState *state) {
    uint64_t state_id;
    if (!state || !vms_read(&state_id, &state->id, sizeof state_id) ||
        pthread_mutex_trylock(&threads_lock))
        return 0;
    const py_thread *thread = (const py_thread *)vms_map_get(&threads, (uintptr_t)state, state_id);
    uint32_t id = thread ? vms_thread_id(thread->own) : 0;
    pthread_mutex_unlock(&threads_lock);
    return id;
}

static bool take_first(void *found, vms_map_entry *entry) {
    *(py_thread **)found = (py_thread *)entry->value;
    return true;
}

py_thread *threads_any(void) {
    py_thread *thread = threads_running.thread;
    if (!thread) {
        pthread_mutex_lock(&threads_lock);
        vms_map_visit(&threads, take_first, &thread);
        pthread_mutex_unlock(&threads_lock);
    }
    return thread;
}

void threads_end(py_thread *thread) {
    if (thread->calibrating) {
        thread->end_requested = true;
        return;
    }
    tasks_abandon(thread);
    vms_thread_end(thread->own);
    free(thread->located.frames);
    free(thread);
}

static void end_parked(void *thread) { threads_end(thread); }

static void on_state_cleared(PyObject *sentinel) {
    PyThreadState *state = PyCapsule_GetPointer(sentinel, sentinel_key);
    bool is_own = state == current_state();
    if (is_own)
        ended_state_id = state->id;
    pthread_mutex_lock(&threads_lock);
    py_thread *thread = (py_thread *)vms_map_remove(&threads, (uintptr_t)state, state->id);
    pthread_mutex_unlock(&threads_lock);
    if (!thread)
        return;
    memory_settle();
    if (thread == threads_running.thread)
        threads_running = (running_thread){0};
    thread->located.depth = 0;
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
    thread_origin origin = thread_starts_origin(state);
    thread->own = thread->probe =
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
    if (attach_is_own_state(state) || !watch_for_end(state))
        return NULL;
    py_thread *thread = state == current_state() ? unpark() : NULL;
    if (!thread && !(thread = new_thread(state)))
        return NULL;
    pthread_mutex_lock(&threads_lock);
    bool is_listed = vms_map_put(&threads, (uintptr_t)state, state->id, (uintptr_t)thread);
    pthread_mutex_unlock(&threads_lock);
    if (!is_listed) {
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
    if (!thread->bound) {
        thread->bound = true;
        find_machine_stack(thread);
        vms_thread_bind(thread->own, VMS_OS_THREAD_SELF);
    }
    memory_settle();
    if (recording(VMS_RECORD_TRACE) && threads_running.thread) {
        vms_trace_running(threads_running.thread->own, false);
        vms_trace_running(thread->own, true);
    }
    threads_running = (running_thread){state, thread};
    return thread;
}

void threads_welcome(PyThreadState *state) {
    bool is_new = !threads_find(state);
    py_thread *thread = threads_current(state);
    if (thread && is_new)
        hooks_attach(thread, true);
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
    scanned_up_to = newest;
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
    scanned_up_to = 0;
    pthread_mutex_lock(&threads_lock);
    vms_map_visit(&threads, end_entry, NULL);
    pthread_mutex_unlock(&threads_lock);
}
