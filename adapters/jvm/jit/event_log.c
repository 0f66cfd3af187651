#include "event_log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <string.h>

#include "../layout.h"
#include "../session.h"
#include "compilations.h"
#include "deopts.h"

enum { LINE_SIZE = 256 };

static atomic_bool is_listening;
static int (*real_plain)(char *, size_t, const char *, va_list);
static int (*real_checked)(char *, size_t, int, size_t, const char *, va_list);

static void on_trap(const char *line, va_list arguments) {
    (void)line;
    const char *reason = va_arg(arguments, const char *);
    const char *action = va_arg(arguments, const char *);
    deopts_on_trap(va_arg(arguments, uintptr_t), reason, action);
}

static void on_packing(const char *line, va_list arguments) {
    (void)line;
    deopts_on_packing(va_arg(arguments, uintptr_t));
}

static void on_unpacking(const char *line, va_list arguments) {
    (void)line;
    (void)arguments;
    deopts_on_unpacking();
}

static void on_nmethod(const char *line, va_list arguments) {
    (void)line;
    int id = va_arg(arguments, int);
    (void)va_arg(arguments, const char *);
    compilations_on_code(id, va_arg(arguments, uintptr_t));
}

static void on_failure(const char *line, va_list arguments) {
    (void)line;
    int id = va_arg(arguments, int);
    compilations_on_failure(id, va_arg(arguments, const char *));
}

static void on_text(const char *line, va_list arguments) {
    (void)arguments;
    compilations_on_line(line);
}

static const struct {
    const char *format;
    void (*listener)(const char *line, va_list arguments);
} messages[] = {
    {"%s", on_text},
    {"%4d   COMPILE SKIPPED: %s", on_failure},
    {"nmethod %d%s 0x%016lx code [0x%016lx, 0x%016lx]", on_nmethod},
    {"Uncommon trap: reason=%s action=%s pc=0x%016lx method=%s @ %d %s", on_trap},
    {"DEOPT PACKING pc=0x%016lx sp=0x%016lx", on_packing},
    {"DEOPT UNPACKING pc=0x%016lx sp=0x%016lx mode %d", on_unpacking},
};

static void hear(const char *line, size_t size, const char *format, va_list arguments) {
    if (size != LINE_SIZE || !atomic_load_explicit(&is_listening, memory_order_acquire))
        return;
    for (size_t i = 0; i < sizeof messages / sizeof *messages; i++) {
        if (messages[i].format[0] != format[0] || strcmp(messages[i].format, format) != 0)
            continue;
        int saved_errno = errno;
        if (session_enter()) {
            messages[i].listener(line, arguments);
            session_leave();
        }
        errno = saved_errno;
        return;
    }
}

static int on_plain(char *line, size_t size, const char *format, va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = real_plain(line, size, format, copy);
    va_end(copy);
    if (length > 0)
        hear(line, size, format, arguments);
    return length;
}

/* A VM that was built with _FORTIFY_SOURCE calls this one. */
static int on_checked(char *line, size_t size, int flag, size_t room, const char *format,
                      va_list arguments) {
    va_list copy;
    va_copy(copy, arguments);
    int length = real_checked(line, size, flag, room, format, copy);
    va_end(copy);
    if (length > 0)
        hear(line, size, format, arguments);
    return length;
}

bool event_log_listen(void) {
    if (!layout_flag("LogEvents"))
        return false;
    if (!real_plain) {
        vms_redirect("vsnprintf", (void (*)(void))on_plain, (void *)&real_plain);
        vms_redirect("__vsnprintf_chk", (void (*)(void))on_checked, (void *)&real_checked);
    }
    atomic_store_explicit(&is_listening, true, memory_order_release);
    return real_plain != NULL;
}

void event_log_ignore(void) { atomic_store(&is_listening, false); }
