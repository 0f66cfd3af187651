#include "inheritance.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "loader.h"
#include "program_kinds.h"

#define PRELOAD "LD_PRELOAD"
#define OWN_NAME "/vmscope-loader.so"
#define BY_PLATFORM "/preload/$PLATFORM"

/* glibc takes as long to expand $PLATFORM as to load the library. So a program that is known to be
 * of the loader's own kind gets a direct path of the same length, and changes it back as it starts:
 * it may start others in ways that the loader does not see. */
#define DIRECT "//////////////////"
_Static_assert(sizeof DIRECT == sizeof BY_PLATFORM, "one is written over the other");

__attribute__((constructor(101))) static void restore_platform(void) {
    char *list = (char *)loader_variable(PRELOAD);
    for (char *at = list; at && *at; at++)
        if (loader_after(DIRECT OWN_NAME, at))
            memcpy(at, BY_PLATFORM OWN_NAME, sizeof BY_PLATFORM OWN_NAME - 1);
}

/* Copies are on the stack, so anything larger is passed on as it is. */
enum { MOST_VARIABLES = 4096, LONGEST_LIST = 8192 };

typedef struct span {
    const char *start;
    size_t length;
} span;

typedef struct launch {
    program subject;
    char *const *environment;
    inheritance_start *start;
    void *context;
} launch;

static span before_suffix(span text, const char *suffix) {
    size_t length = strlen(suffix);
    if (text.length >= length && memcmp(text.start + text.length - length, suffix, length) == 0)
        text.length -= length;
    return text;
}

/* Finds the loader in a value of LD_PRELOAD, or gives an empty span. Any installation's will do,
 * because an inner run may be of another. */
static span find_loader(const char *list) {
    for (const char *at = list; *at; at += *at != '\0') {
        span item = {at, strcspn(at, " :")};
        if (before_suffix(item, OWN_NAME).length != item.length)
            return item;
        at += item.length;
    }
    return (span){list, 0};
}

static bool is_readable(span root) {
    char path[root.length + sizeof OWN_NAME];
    memcpy(mempcpy(path, root.start, root.length), OWN_NAME, sizeof OWN_NAME);
    return access(path, R_OK) == 0;
}

/* LD_PRELOAD becomes the three parts in a row, and is left out if they are empty. */
static int start_with_list(const launch *how, span first, span second, span third) {
    char *const *old = loader_entry(how->environment, PRELOAD);
    size_t count = 0, length = first.length + second.length + third.length;
    while (how->environment[count])
        count++;
    if (count > MOST_VARIABLES || length > LONGEST_LIST)
        return how->start(how->environment, how->context);
    char entry[sizeof PRELOAD "=" + length], *end = stpcpy(entry, PRELOAD "=");
    end = mempcpy(mempcpy(end, first.start, first.length), second.start, second.length);
    *(char *)mempcpy(end, third.start, third.length) = '\0';
    char *copy[count + 2], **next = copy;
    for (size_t i = 0; i < count; i++)
        if (&how->environment[i] != old)
            *next++ = how->environment[i];
    if (length)
        *next++ = entry;
    *next = NULL;
    return how->start(copy, how->context);
}

static void report_unreadable(const launch *how) {
    const char *reason =
        errno == EACCES
            ? "it was started as a user who may not read vmscope's files. Change user before "
              "'vmscope run', or install vmscope where that user can read it"
            : "vmscope's files are not in its file system. Run vmscope inside its container";
    if (program_exists(how->subject))
        loader_missed_program(how->subject.file, how->environment, reason);
}

static int start_without(const launch *how, const char *list, span loader) {
    const char *rest = loader.start + loader.length;
    span before = {list, loader.start - list};
    if (*rest)
        rest++;
    else if (before.length)
        before.length--;
    return start_with_list(how, before, (span){"", 0}, (span){rest, strlen(rest)});
}

/* The path is this library's own, and never one from the environment: a program that has removed
 * LD_PRELOAD may have done so because it does not trust whoever set the variables. */
static int start_with_own(const launch *how, const char *list) {
    Dl_info own;
    if (!dladdr((const void *)start_with_own, &own))
        return how->start(how->environment, how->context);
    span folder = before_suffix((span){own.dli_fname, strlen(own.dli_fname)}, OWN_NAME);
    if (!is_readable(folder)) {
        report_unreadable(how);
        return how->start(how->environment, how->context);
    }
    const char *platform = memrchr(folder.start, '/', folder.length);
    span parent = {folder.start, platform ? platform - folder.start : 0};
    span root = before_suffix(parent, "/preload");
    if (root.length == parent.length)
        root = before_suffix(folder, DIRECT);
    bool is_by_platform = root.length != folder.length;
    char item[1 + root.length + sizeof BY_PLATFORM OWN_NAME];
    stpcpy(mempcpy(item, root.start, root.length),
           is_by_platform ? BY_PLATFORM OWN_NAME : OWN_NAME);
    return start_with_list(how, (span){list, strlen(list)}, (span){":", *list != '\0'},
                           (span){item, strlen(item)});
}

static int start_with_loader(const launch *how, program_kind kind) {
    char *const *entry = loader_entry(how->environment, PRELOAD);
    const char *list = entry ? *entry + sizeof PRELOAD : "";
    span loader = find_loader(list);
    /* A library of the user's may do what the program cannot. */
    bool goes_without =
        !program_takes_loader(kind) || (kind == PROGRAM_LEAF && loader.length == strlen(list));
    if (goes_without && loader.length)
        return start_without(how, list, loader);
    if (goes_without || loader.length > LONGEST_LIST)
        return how->start(how->environment, how->context);
    if (!loader.length)
        return start_with_own(how, list);
    span folder = before_suffix(loader, OWN_NAME), root = before_suffix(folder, BY_PLATFORM);
    if (!is_readable(root)) {
        report_unreadable(how);
        return start_without(how, list, loader);
    }
    if (kind != PROGRAM_NATIVE || root.length == folder.length)
        return how->start(how->environment, how->context);
    const char *rest = folder.start + folder.length;
    return start_with_list(how, (span){list, root.start + root.length - list},
                           (span){DIRECT, strlen(DIRECT)}, (span){rest, strlen(rest)});
}

int inheritance_pass_on(program subject, char *const *environment, inheritance_start *start,
                        void *context) {
    if (!subject.file)
        return start(environment, context);
    if (!loader_entry(environment, "VMSCOPE_RUN")) {
        if (program_is_runtime(subject))
            loader_missed_program(subject.file, environment,
                                  "its environment was cleared. Clear it before 'vmscope run', or "
                                  "pass on the variables that begin with VMSCOPE_");
        return start(environment, context);
    }
    program_kind kind = program_kind_of(subject);
    const char *obstacle = program_obstacle(kind);
    if (obstacle && program_is_named_like_runtime(subject.file))
        loader_missed_program(subject.file, environment, obstacle);
    return start_with_loader(&(launch){subject, environment, start, context}, kind);
}

static int start_nothing(char *const *environment, void *context) {
    (void)environment, (void)context;
    return 0;
}

/* There is no program with an empty name, so nothing is reported. */
void inheritance_bind_imports(void) {
    if (loader_is_under_run())
        start_with_loader(&(launch){{"", false}, environ, start_nothing, NULL},
                          program_kind_of((program){"/bin/sh", false}));
}
