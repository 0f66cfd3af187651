#include "record/session/endings.h"

#include <stdarg.h>
#include <unistd.h>

#include "os/errno_guard.h"
#include "os/fatal_signals.h"
#include "os/imports.h"
#include "record/session/exit.h"
#include "record/session/namespaces.h"

typedef char *const word_list[];

static void (*real_exit_now)(int status), (*real_c99_exit_now)(int status);
static int (*real_daemon)(int keep_directory, int keep_streams);
static int (*real_execv)(const char *path, word_list arguments);
static int (*real_execvp)(const char *file, word_list arguments);
static int (*real_execve)(const char *path, word_list arguments, word_list environment);
static int (*real_execvpe)(const char *file, word_list arguments, word_list environment);
static int (*real_fexecve)(int descriptor, word_list arguments, word_list environment);
static int (*real_execveat)(int folder, const char *path, word_list arguments,
                            word_list environment, int flags);
static void (*real_execl)(void), (*real_execlp)(void), (*real_execle)(void);

static void on_exit_now(int status) {
    vms__end_stream(VMS__END_EXIT);
    real_exit_now(status);
}

static int go_on_after(int failure) {
    vms__end_stream(VMS__END_TAKEN_BACK);
    return failure;
}

/* A runtime searches PATH by trying exec in each folder. An update of the file before each try
 * would be wasted. */
static bool is_missing(const char *path) {
    VMS__KEEP_ERRNO;
    return access(path, F_OK) != 0 && errno == ENOENT;
}

static int on_execve(const char *path, word_list arguments, word_list environment) {
    if (is_missing(path))
        return real_execve(path, arguments, environment);
    vms__end_stream(VMS__END_EXEC);
    return go_on_after(real_execve(path, arguments, environment));
}

static int on_execv(const char *path, word_list arguments) {
    if (is_missing(path))
        return real_execv(path, arguments);
    vms__end_stream(VMS__END_EXEC);
    return go_on_after(real_execv(path, arguments));
}

static int on_execvp(const char *file, word_list arguments) {
    vms__end_stream(VMS__END_EXEC);
    return go_on_after(real_execvp(file, arguments));
}

static int on_execvpe(const char *file, word_list arguments, word_list environment) {
    vms__end_stream(VMS__END_EXEC);
    return go_on_after(real_execvpe(file, arguments, environment));
}

static int on_fexecve(int descriptor, word_list arguments, word_list environment) {
    vms__end_stream(VMS__END_EXEC);
    return go_on_after(real_fexecve(descriptor, arguments, environment));
}

static int on_execveat(int folder, const char *path, word_list arguments, word_list environment,
                       int flags) {
    vms__end_stream(VMS__END_EXEC);
    return go_on_after(real_execveat(folder, path, arguments, environment, flags));
}

typedef enum listed_exec { LISTED_PATH, LISTED_SEARCH, LISTED_ENVIRONMENT } listed_exec;

/* The array is on the stack, because a signal handler or a child of vfork may be the caller. */
static int exec_listed(listed_exec kind, const char *path, char *first, va_list rest) {
    va_list counted;
    va_copy(counted, rest);
    size_t count = 0;
    for (const char *word = first; word; word = va_arg(counted, char *))
        count++;
    va_end(counted);
    char *arguments[count + 1];
    arguments[0] = first;
    for (size_t i = 1; i <= count; i++)
        arguments[i] = va_arg(rest, char *);
    if (kind == LISTED_ENVIRONMENT)
        return on_execve(path, arguments, va_arg(rest, char *const *));
    return kind == LISTED_SEARCH ? on_execvp(path, arguments) : on_execv(path, arguments);
}

#define LISTED_EXEC(name, kind)                                                                    \
    static int name(const char *path, char *first, ...) {                                          \
        va_list rest;                                                                              \
        va_start(rest, first);                                                                     \
        int result = exec_listed(kind, path, first, rest);                                         \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

LISTED_EXEC(on_execl, LISTED_PATH)
LISTED_EXEC(on_execlp, LISTED_SEARCH)
LISTED_EXEC(on_execle, LISTED_ENVIRONMENT)

/* The C library forks, and ends the parent by a call that cannot be redirected. The child is the
 * program from then on, so it does not wait for a probe to begin its stream. */
static int on_daemon(int keep_directory, int keep_streams) {
    pid_t caller = getpid();
    vms__end_stream(VMS__END_EXIT);
    int result = real_daemon(keep_directory, keep_streams);
    if (getpid() == caller)
        return go_on_after(result);
    VMS__KEEP_ERRNO;
    vms_recording *recording = vms_active();
    vms__recording_ready(recording);
    vms_release(recording);
    return result;
}

static void redirect_endings(void) {
    static const vms__redirect redirects[] = {
        VMS__REDIRECT("_exit", on_exit_now, real_exit_now),
        VMS__REDIRECT("_Exit", on_exit_now, real_c99_exit_now),
        VMS__REDIRECT("daemon", on_daemon, real_daemon),
        VMS__REDIRECT("execve", on_execve, real_execve),
        VMS__REDIRECT("execv", on_execv, real_execv),
        VMS__REDIRECT("execvp", on_execvp, real_execvp),
        VMS__REDIRECT("execvpe", on_execvpe, real_execvpe),
        VMS__REDIRECT("fexecve", on_fexecve, real_fexecve),
        VMS__REDIRECT("execveat", on_execveat, real_execveat),
        VMS__REDIRECT("execl", on_execl, real_execl),
        VMS__REDIRECT("execlp", on_execlp, real_execlp),
        VMS__REDIRECT("execle", on_execle, real_execle)};
    vms__redirect_imports(redirects, sizeof redirects / sizeof *redirects);
    vms__namespaces_watch();
    vms__fatal_signals_watch(vms__end_stream_by_signal);
}

void vms__endings_watch(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, redirect_endings);
}
