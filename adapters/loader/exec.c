/* Stands in for the C library's ways to start a program. They call each other directly inside it,
 * so each needs its own. inheritance.h says why. */
#include <dlfcn.h>
#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inheritance.h"
#include "loader.h"

typedef char *const word_list[];

static _Atomic(void *) next_fork, next_execve, next_execvpe, next_posix_spawn, next_posix_spawnp,
    next_system, next_popen;

/* Before glibc 2.36, RTLD_NEXT finds a function's oldest version. That of posix_spawn hands a file
 * that is no program to the shell, where the current one fails. */
static void *current_version(void *found, const char *name) {
#if __GLIBC__ == 2 && __GLIBC_MINOR__ < 36
    if (loader_after("posix_spawn", name)) {
        if (found == dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5"))
            found = dlvsym(RTLD_NEXT, name, "GLIBC_2.15");
        dlerror();
    }
#endif
    (void)name;
    return found;
}

static void *find_next(_Atomic(void *) *known, const char *name) {
    if (!*known)
        *known = current_version(dlsym(RTLD_NEXT, name), name);
    return *known;
}

#define NEXT(name) ((__typeof__(&(name)))find_next(&next_##name, #name))

void loader_prepare_for_exec(void) {
    (void)NEXT(fork), (void)NEXT(execve), (void)NEXT(execvpe);
    inheritance_bind_imports();
}

/* Each child would otherwise look up the same functions, and fault in the pages that this takes. It
 * made a program a quarter slower to start from bash. */
LOADER_EXPORT pid_t fork(void) {
    if (!next_fork) {
        int saved = errno;
        loader_prepare_for_exec();
        errno = saved;
    }
    return NEXT(fork)();
}

typedef struct start_request {
    program subject;
    char *const *words;
    pid_t *child;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
} start_request;

static int replace_process(char *const *environment, void *context) {
    const start_request *request = context;
    return (request->subject.search ? NEXT(execvpe) : NEXT(execve))(request->subject.file,
                                                                    request->words, environment);
}

static int execute(program subject, word_list words, word_list environment) {
    start_request request = {.subject = subject, .words = words};
    return inheritance_pass_on(subject, environment, replace_process, &request);
}

LOADER_EXPORT int execve(const char *path, word_list words, word_list environment) {
    return execute((program){path, false}, words, environment);
}

LOADER_EXPORT int execv(const char *path, word_list words) {
    return execute((program){path, false}, words, environ);
}

LOADER_EXPORT int execvpe(const char *file, word_list words, word_list environment) {
    return execute((program){file, true}, words, environment);
}

LOADER_EXPORT int execvp(const char *file, word_list words) {
    return execute((program){file, true}, words, environ);
}

/* The words are gone through twice: to count them, and to copy them. */
#define EXECUTE_LISTED(name, search, environment)                                                  \
    LOADER_EXPORT int name(const char *file, const char *first, ...) {                             \
        va_list rest;                                                                              \
        size_t count = 1;                                                                          \
        va_start(rest, first);                                                                     \
        while (va_arg(rest, char *))                                                               \
            count++;                                                                               \
        va_end(rest);                                                                              \
        char *words[count + 1];                                                                    \
        va_start(rest, first);                                                                     \
        for (size_t i = 0; i <= count; i++)                                                        \
            words[i] = i ? va_arg(rest, char *) : (char *)first;                                   \
        char *const *variables = (environment);                                                    \
        va_end(rest);                                                                              \
        return execute((program){file, search}, words, variables);                                 \
    }

EXECUTE_LISTED(execl, false, environ)
EXECUTE_LISTED(execlp, true, environ)
EXECUTE_LISTED(execle, false, va_arg(rest, char *const *))

static int spawn_process(char *const *environment, void *context) {
    const start_request *request = context;
    return (request->subject.search ? NEXT(posix_spawnp) : NEXT(posix_spawn))(
        request->child, request->subject.file, request->actions, request->attributes,
        request->words, environment);
}

#define SPAWN(name, search)                                                                        \
    LOADER_EXPORT int name(                                                                        \
        pid_t *child, const char *file, const posix_spawn_file_actions_t *actions,                 \
        const posix_spawnattr_t *attributes, word_list words, word_list environment) {             \
        start_request request = {{file, search}, words, child, actions, attributes};               \
        return inheritance_pass_on(request.subject, environment, spawn_process, &request);         \
    }

SPAWN(posix_spawn, false)
SPAWN(posix_spawnp, true)

/* A shell gets the process's own variables, so it is those that change. Only a value is replaced:
 * adding a variable would move the array under other threads. */
static int adopt_preload_list(char *const *environment, void *unused) {
    (void)unused;
    const char *own = loader_variable("LD_PRELOAD");
    char *const *entry = loader_entry(environment, "LD_PRELOAD");
    const char *wanted = entry ? strchr(*entry, '=') + 1 : "";
    /* The direct path, which is only for the one program, has the length of the usual one. */
    return own && strlen(own) != strlen(wanted) ? setenv("LD_PRELOAD", wanted, true) : 0;
}

static void prepare_for_shell(void) {
    int saved = errno;
    inheritance_pass_on((program){"/bin/sh", false}, environ, adopt_preload_list, NULL);
    errno = saved;
}

LOADER_EXPORT int system(const char *command) {
    prepare_for_shell();
    return NEXT(system)(command);
}

LOADER_EXPORT FILE *popen(const char *command, const char *mode) {
    prepare_for_shell();
    return NEXT(popen)(command, mode);
}
