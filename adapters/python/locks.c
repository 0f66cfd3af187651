#include "locks.h"

#include "lock_arguments.h"
#include "session.h"
#include "stack.h"

static builtin acquire_lock, acquire_rlock, restore_rlock;
static PyTypeObject *lock_type;
static PyObject *without_blocking; /* The arguments (False,). */

/* By lock. An entry outlives its lock, until another is made at that address. */
static shared_map names;
/* By the function that made a lock, and by the line and the function of threading that it called.
 */
static shared_map names_by_place;

/* Taking a free lock is a thousand times quicker than this. */
enum { SURELY_WAITED_NS = 50000 };

static const char *base_name(const char *file) {
    const char *slash = file ? strrchr(file, '/') : NULL;
    return slash ? slash + 1 : file ? file : "";
}

static bool builds_on_locks(vms_fn fn) {
    const char *file = base_name(vms_fn_get(fn).file);
    return !strcmp(file, "threading.py") || !strcmp(file, "queue.py");
}

static vms_label describe_place(const char *kind, vms_fn maker, vms_fn user, uint32_t line) {
    char text[512];
    const char *what = maker ? vms_fn_get(maker).name : kind;
    const char *constructor = strstr(what, ".__init__");
    int length = (int)(constructor ? (size_t)(constructor - what) : strlen(what));
    if (user)
        PyOS_snprintf(text, sizeof text, "%.*s at %s:%u", length, what,
                      base_name(vms_fn_get(user).file), line);
    else
        PyOS_snprintf(text, sizeof text, "%.*s", length, what);
    return vms_label_intern(text);
}

/* Locks have no names, so one is known by where it was made: "Lock at app.py:7", or
 * "Queue.get at app.py:20" for the lock that this call waits on. */
static vms_label name_new_lock(const PyThreadState *state, bool reentrant) {
    vms_fn maker = 0;
    const code_record *record;
    py_frame *frame = current_frame(state);
    for (; (frame = stack_next_begun(frame, &record)) && builds_on_locks(record->fn);
         frame = frame->previous)
        maker = record->fn;
    vms_fn user = frame ? record->fn : 0;
    uint32_t line = frame ? code_line(record, frame_position(frame)) : 0;

    uintptr_t key = ((uintptr_t)user + 1) << 1 | reentrant, subkey = (uintptr_t)line << 32 | maker;
    vms_label name = shared_map_get(&names_by_place, key, subkey);
    if (!name) {
        name = describe_place(reentrant ? "RLock" : "Lock", maker, user, line);
        vms_fn_keep(user); /* The key must go on meaning these two. */
        vms_fn_keep(maker);
        shared_map_put(&names_by_place, key, subkey, name);
    }
    return name;
}

static PyObject *on_new_lock(PyTypeObject *type, Py_ssize_t items) {
    PyObject *lock = PyType_GenericAlloc(type, items);
    const PyThreadState *state = current_state();
    if (!lock || !in_main_interpreter(state))
        return lock;
    if (recording(VMS_RECORD_LOCKS))
        shared_map_put(&names, (uintptr_t)lock, 0, name_new_lock(state, type != lock_type));
    else
        shared_map_remove(&names, (uintptr_t)lock, 0);
    return lock;
}

static void report_wait(PyObject *lock, uint64_t wait_ns) {
    py_thread *thread = recording(VMS_RECORD_LOCKS) ? threads_current(current_state()) : NULL;
    if (!thread)
        return;
    vms_label name =
        Py_TYPE(lock)->tp_alloc == on_new_lock ? shared_map_get(&names, (uintptr_t)lock, 0) : 0;
    stack_locate(thread);
    vms_lock_wait(thread->own, name ? name : vms_label_intern(Py_TYPE(lock)->tp_name), wait_ns);
}

/* Conditions, and so events and queues, wait for news by taking a lock that nobody is using. So did
 * Thread.join before 3.13. A semaphore is built on a condition, and is a lock all the same. */
static bool waits_for_news(py_frame *frame) {
    const code_record *record;
    if (!(frame = stack_next_begun(frame, &record)) || !builds_on_locks(record->fn))
        return false;
    const char *name = vms_fn_get(record->fn).name;
    if (!strcmp(name, "Condition.wait"))
        return !stack_next_begun(frame->previous, &record) || !builds_on_locks(record->fn) ||
               strcmp(vms_fn_get(record->fn).name, "Semaphore.acquire") != 0;
    return !strcmp(name, "Thread._wait_for_tstate_lock") || !strcmp(name, "_shutdown");
}

/* The recording can stop during a wait, so the thread is looked up at both ends. */
static void set_contending(const py_frame *frame) {
    py_thread *thread = threads_known(current_state());
    if (thread)
        __atomic_store_n(&thread->contending, frame, __ATOMIC_RELAXED);
}

static PyObject *acquire(builtin original, PyObject *lock, LOCK_PARAMETERS) {
    if (!session_is_here() || !lock_arguments_allow_wait(LOCK_ARGUMENTS))
        return original.LOCK_ENTRY(lock, LOCK_ARGUMENTS);
    PyObject *result = original.LOCK_ENTRY(lock, LOCK_ARGUMENTS_IN(without_blocking));
    if (result != Py_False)
        return result;
    Py_DECREF(result);
    py_frame *frame = current_frame(current_state());
    set_contending(waits_for_news(frame) ? NULL : frame);
    uint64_t start = vms_now_ns();
    result = original.LOCK_ENTRY(lock, LOCK_ARGUMENTS);
    set_contending(NULL);
    report_wait(lock, vms_now_ns() - start);
    return result;
}

static PyObject *on_acquire_lock(PyObject *lock, LOCK_PARAMETERS) {
    return acquire(acquire_lock, lock, LOCK_ARGUMENTS);
}

static PyObject *on_acquire_rlock(PyObject *lock, LOCK_PARAMETERS) {
    return acquire(acquire_rlock, lock, LOCK_ARGUMENTS);
}

#if PYTHON_FROM(15)
/* In earlier versions of Python these are aliases of `acquire`, and are patched with it. */
static builtin acquire_by_old_name, enter_lock, enter_rlock;

static PyObject *on_acquire_by_old_name(PyObject *lock, LOCK_PARAMETERS) {
    return acquire(acquire_by_old_name, lock, LOCK_ARGUMENTS);
}

static PyObject *on_enter_lock(PyObject *lock, PyObject *unused) {
    return acquire_lock.plain ? acquire(acquire_lock, lock, NULL, 0, NULL)
                              : enter_lock.plain(lock, unused);
}

static PyObject *on_enter_rlock(PyObject *lock, PyObject *unused) {
    return acquire_rlock.plain ? acquire(acquire_rlock, lock, NULL, 0, NULL)
                               : enter_rlock.plain(lock, unused);
}
#endif

/* A Condition takes its lock back this way, which has no form that does not block. */
static PyObject *on_restore_rlock(PyObject *lock, PyObject *arguments) {
    if (!session_is_here())
        return restore_rlock.plain(lock, arguments);
    set_contending(current_frame(current_state()));
    uint64_t start = vms_now_ns();
    PyObject *result = restore_rlock.plain(lock, arguments);
    set_contending(NULL);
    uint64_t wait_ns = vms_now_ns() - start;
    if (wait_ns >= SURELY_WAITED_NS)
        report_wait(lock, wait_ns);
    return result;
}

static PyTypeObject *watch_creation(const char *name) {
    PyTypeObject *type = (PyTypeObject *)import_from("_thread", name);
    if (type && PyType_Check(type) && type->tp_alloc == PyType_GenericAlloc)
        type->tp_alloc = on_new_lock;
    Py_XDECREF(type);
    PyErr_Clear();
    return type;
}

#define ACQUIRE(type, name, replacement, original)                                                 \
    { "_thread", type, name, LOCK_CONVENTION, {.LOCK_ENTRY = (replacement)}, &(original) }

void locks_install(void) {
    static const patch patches[] = {
        ACQUIRE("LockType", "acquire", on_acquire_lock, acquire_lock),
        ACQUIRE("RLock", "acquire", on_acquire_rlock, acquire_rlock),
#if PYTHON_FROM(15)
        ACQUIRE("LockType", "acquire_lock", on_acquire_by_old_name, acquire_by_old_name),
        {"_thread", "LockType", "__enter__", METH_NOARGS, {on_enter_lock}, &enter_lock},
        {"_thread", "RLock", "__enter__", METH_NOARGS, {on_enter_rlock}, &enter_rlock},
        {"_thread", "RLock", "_acquire_restore", METH_O, {on_restore_rlock}, &restore_rlock},
#else
        ACQUIRE("LockType", "acquire_lock", on_acquire_lock, acquire_lock),
        ACQUIRE("LockType", "__enter__", on_acquire_lock, acquire_lock),
        ACQUIRE("RLock", "__enter__", on_acquire_rlock, acquire_rlock),
        {"_thread", "RLock", "_acquire_restore", METH_VARARGS, {on_restore_rlock}, &restore_rlock},
#endif
    };
    if (!without_blocking && !(without_blocking = PyTuple_Pack(1, Py_False))) {
        PyErr_Clear();
        return;
    }
    lock_type = watch_creation("LockType");
    watch_creation("RLock");
    patch_apply(patches, Py_ARRAY_LENGTH(patches));
}
