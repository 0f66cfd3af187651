#include "process.h"

#include "memory.h"
#include "patch.h"
#include "session.h"

static builtin os_fork, os_forkpty, os_unshare, os_setns, os_exit, os_execv, os_execve;

/* Threads inside a call that needs the service thread gone. Fork handlers can let another in. */
static int calls_without_service;

static bool is_watched(void) { return session.features && in_main_interpreter(current_state()); }

/* Python warns of a fork with a second thread, and the kernel refuses it a new user namespace.
 * Some releases count the threads after the fork handlers, so those cannot start it again. */
static pid_t stop_service(void) {
    if (!is_watched())
        return 0;
    memory_settle();
    calls_without_service++;
    vms_service_stop(session.recording);
    return getpid();
}

static PyObject *restart_service(pid_t stopped_in, PyObject *result) {
    if (!stopped_in)
        return result;
    calls_without_service = stopped_in == getpid() ? calls_without_service - 1 : 0;
    if (!calls_without_service && session.features)
        vms_service_start(session.recording);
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

/* The program goes on if exec fails, so the recording does too. */
static void flush(void) {
    if (!is_watched())
        return;
    memory_settle();
    vms_flush(session.recording);
}

static PyObject *on_execv(PyObject *module, PyObject *const *arguments, Py_ssize_t count) {
    flush();
    return os_execv.fast(module, arguments, count);
}

static PyObject *on_execve(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                           PyObject *names) {
    flush();
    return os_execve.fast_keywords(module, arguments, count, names);
}

/* Every forked worker of multiprocessing ends this way. */
static PyObject *on_exit_now(PyObject *module, PyObject *const *arguments, Py_ssize_t count,
                             PyObject *names) {
    if (is_watched() && count == 1 && PyLong_Check(arguments[0]))
        session_stop();
    else
        flush();
    return os_exit.fast_keywords(module, arguments, count, names);
}

#define WITH_KEYWORDS(name, replacement, original)                                                 \
    { "posix", NULL, name, METH_FAST_KEYWORDS, {.fast_keywords = (replacement)}, &(original) }

void process_install(void) {
    static const patch patches[] = {
        {"posix", NULL, "fork", METH_NOARGS, {on_fork}, &os_fork},
        {"posix", NULL, "forkpty", METH_NOARGS, {on_forkpty}, &os_forkpty},
        {"posix", NULL, "execv", METH_FASTCALL, {.fast = on_execv}, &os_execv},
        WITH_KEYWORDS("execve", on_execve, os_execve),
        WITH_KEYWORDS("unshare", on_unshare, os_unshare),
        WITH_KEYWORDS("setns", on_setns, os_setns),
        WITH_KEYWORDS("_exit", on_exit_now, os_exit),
    };
    patch_apply(patches, Py_ARRAY_LENGTH(patches));
}
