#include "given_options.h"

#include <errno.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

/* JavaVMOption and JavaVMInitArgs, which never change. */
typedef struct option {
    const char *text;
    void *extra;
} option;

typedef struct init_arguments {
    int32_t version, count;
    const option *options;
} init_arguments;

enum { SEARCHED_WORDS = 4096, SMALLEST_PAGE = 4096, MOST_OPTIONS = 1 << 16 };

/* The kernel reads the word before it refuses the meaningless first argument. */
static bool is_readable(const void *word) {
    uintptr_t address = (uintptr_t)word;
    return address >= SMALLEST_PAGE && address % sizeof(uint64_t) == 0 &&
           syscall(SYS_rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) != 0 && errno == EINVAL;
}

static bool starts_page(const void *at) { return (uintptr_t)at % SMALLEST_PAGE == 0; }

static bool is_text(const char *start) {
    for (const char *at = start;; at++) {
        if ((at == start || starts_page(at)) && !is_readable(at - (uintptr_t)at % SMALLEST_PAGE))
            return false;
        if (!*at)
            return true;
    }
}

/* JNI's versions run from 1.2 to 1.8, and after that are the numbers of Java's releases. */
static bool is_jni_version(uint32_t version) {
    uint32_t major = version >> 16, minor = version & 0xffff;
    return major == 1 ? minor >= 2 && minor <= 8 : major >= 9 && major < 100 && !minor;
}

static bool has_option(const init_arguments *guess, bool (*test)(const char *option)) {
    if (!is_readable(guess) || !is_jni_version(guess->version) || guess->count > MOST_OPTIONS ||
        !is_readable(&guess->options))
        return false;
    for (int32_t i = 0; i < guess->count; i++) {
        const option *each = guess->options + i;
        if (!is_readable(each) || !is_text(each->text))
            return false;
        if (test(each->text))
            return true;
    }
    return false;
}

__attribute__((noinline)) static bool search_callers(bool (*test)(const char *option)) {
    const init_arguments *const *word = __builtin_frame_address(0);
    for (int i = 0; i < SEARCHED_WORDS && (!starts_page(word) || is_readable(word)); i++, word++)
        if (has_option(*word, test))
            return true;
    return false;
}

bool any_given_option(bool (*test)(const char *option)) {
    __builtin_unwind_init(); /* The pointer may be in a register. This puts those on the stack. */
    volatile bool found = search_callers(test); /* A tail call would take them off again. */
    return found;
}
