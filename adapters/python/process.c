#include "process.h"

#include <pthread.h>

#include "newest.h"
#include "patch.h"
#include "session.h"

static builtin os_fork, os_forkpty, os_unshare, os_setns, os_exit;
static vms_status (*stop_recording)(void);

/* Threads inside a call that needs the service thread gone. Fork handlers can let another in. */
static int calls_without_service;
static brief_lock service_lock;

static _Atomic bool is_unfollowed_child;

/* Python warns of a fork with a second thread, and the kernel refuses it a new user namespace.
 * Some releases count the threads after the fork handlers, so those cannot start it again. */
static pid_t stop_service(void) {
    if (!session_is_here())
        return 0;
    newest_report();
    brief_lock_take(&service_lock);
    calls_without_service++;
    vms_service_stop(session.recording);
    brief_lock_drop(&service_lock);
    return getpid();
}

static PyObject *restart_service(pid_t stopped_in, PyObject *result) {
    if (!stopped_in)
        return result;
    brief_lock_take(&service_lock);
    calls_without_service = stopped_in == getpid() ? calls_without_service - 1 : 0;
    if (!calls_without_service && session.features)
        vms_service_start(session.recording);
    brief_lock_drop(&service_lock);
    return result;
}

static PyObject *on_fork(PyObject *module, PyObject *unused) {
    pid_t stopped_in = stop_service();
    return restart_service(stopped_in, os_fork.plain(module, unused));
}

static PyObject *on_forkpty(PyObject *module, PyObject *unused) {
    pid_t stopped_in = stop_service();
    return restart_service(stopped_in, os_forkpty.plain(module, unused));
}

static PyObject *on_unshare(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                            PyObject *names) {
    pid_t stopped_in = stop_service();
    return restart_service(stopped_in, os_unshare.fast_keywords(module, arguments, count, names));
}

static PyObject *on_setns(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                          PyObject *names) {
    pid_t stopped_in = stop_service();
    return restart_service(stopped_in, os_setns.fast_keywords(module, arguments, count, names));
}

void process_follow_fork(void) {
    if (is_unfollowed_child && session.features)
        vms_service_start(session.recording);
    is_unfollowed_child = false;
}

static int follow_when_asked(void *unused) {
    (void)unused;
    process_follow_fork();
    return 0;
}

/* Servers such as uWSGI fork their workers from C, and need not tell Python. Most children only go
 * on to exec, so nothing starts until this one runs Python code. */
static void after_fork_in_child(void) {
    if (!session.features || calls_without_service || is_unfollowed_child || !Py_IsInitialized())
        return;
    is_unfollowed_child = true;
    Py_AddPendingCall(follow_when_asked, NULL);
}

/* Every forked worker of multiprocessing ends this way. The recorder would save its profile by
 * itself, but only here can the adapter still add what needs the global lock. */
static PyObject *on_exit_now(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                             PyObject *names) {
    if (session_is_here() && count == 1 && PyLong_Check(arguments[0]))
        stop_recording();
    return os_exit.fast_keywords(module, arguments, count, names);
}

#define WITH_KEYWORDS(name, replacement, original)                                                 \
    { "posix", NULL, name, METH_FAST_KEYWORDS, {.fast_keywords = (replacement)}, &(original) }

void process_install(vms_status (*stop)(void)) {
    static const patch patches[] = {
        {"posix", NULL, "fork", METH_NOARGS, {on_fork}, &os_fork},
        {"posix", NULL, "forkpty", METH_NOARGS, {on_forkpty}, &os_forkpty},
        WITH_KEYWORDS("unshare", on_unshare, os_unshare),
        WITH_KEYWORDS("setns", on_setns, os_setns),
        WITH_KEYWORDS("_exit", on_exit_now, os_exit),
    };
    static bool is_installed;
    stop_recording = stop;
    if (!is_installed)
        is_installed = !pthread_atfork(NULL, NULL, after_fork_in_child);
    patch_apply(patches, Py_ARRAY_LENGTH(patches));
}
