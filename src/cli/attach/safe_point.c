#include "cli/attach/safe_point.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "inspect/target_symbols.h"

typedef enum disturbance {
    UNDISTURBED, /* Its wait goes on with the time that was left. */
    RUNNING,
    WAITS_ANEW, /* A time limit, if it has one, starts again. */
    UNTOUCHABLE /* It may hold a lock, or its call would return with part of the work done. */
} disturbance;

enum { ROUNDS_FOR_EACH_DISTURBANCE = 8, SEARCHED_STACK_WORDS = 4096 };

static disturbance disturbance_of(const thread_moment *moment) {
    const long call = moment->call;
    const long exact[] = {CALL_POLL,     SYS_ppoll,           CALL_SELECT,       SYS_pselect6,
                          SYS_nanosleep, SYS_clock_nanosleep, SYS_wait4,         SYS_waitid,
                          CALL_PAUSE,    SYS_restart_syscall, SYS_rt_sigsuspend, SYS_flock};
    for (size_t i = 0; i < G_N_ELEMENTS(exact); i++)
        if (call == exact[i])
            return UNDISTURBED;
    /* The C library's own locks use the plain FUTEX_WAIT. Conditions and semaphores use this. */
    if (call == SYS_futex)
        return ((int)moment->arguments[1] & FUTEX_CMD_MASK) == FUTEX_WAIT_BITSET ? UNDISTURBED
                                                                                 : UNTOUCHABLE;
    if (call == CALL_EPOLL_WAIT || call == SYS_epoll_pwait)
        return (int)moment->arguments[3] < 0 ? UNDISTURBED : WAITS_ANEW;
    if (call == SYS_recvfrom || call == SYS_recvmsg)
        return moment->arguments[call == SYS_recvmsg ? 2 : 3] & MSG_WAITALL ? UNTOUCHABLE
                                                                            : WAITS_ANEW;
#ifdef SYS_epoll_pwait2
    if (call == SYS_epoll_pwait2)
        return WAITS_ANEW;
#endif
    bool waits = call == SYS_read || call == SYS_readv || call == SYS_accept ||
                 call == SYS_accept4 || call == SYS_rt_sigtimedwait;
    return waits ? WAITS_ANEW : UNTOUCHABLE;
}

/* The file has "running", or a call's number and arguments. */
static disturbance look_at_thread(int pid, int thread) {
    g_autofree char *name = target_proc_file(pid, "task/%d/comm", thread);
    g_autofree char *text = target_proc_file(pid, "task/%d/syscall", thread);
    if (!text || g_strcmp0(name, "vmscope\n") == 0)
        return UNTOUCHABLE;
    if (g_str_has_prefix(text, "running"))
        return RUNNING;
    char *at = text;
    thread_moment moment = {.call = strtol(at, &at, 10)};
    for (size_t i = 0; i < G_N_ELEMENTS(moment.arguments); i++)
        moment.arguments[i] = strtoull(at, &at, 16);
    return disturbance_of(&moment);
}

int safe_point_choose(int pid, unsigned round) {
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    g_autoptr(GArray) candidates = g_array_new(FALSE, FALSE, sizeof(int));
    disturbance allowed = MIN(round / ROUNDS_FOR_EACH_DISTURBANCE, WAITS_ANEW);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        int thread = (int)strtol(name, NULL, 10);
        if (look_at_thread(pid, thread) <= allowed)
            g_array_append_val(candidates, thread);
        /* The search ends as soon as it has the thread for this round, because what was seen of it
         * goes out of date while others are looked at. */
        if (candidates->len > round)
            break;
    }
    return candidates->len ? g_array_index(candidates, int, round % candidates->len) : 0;
}

GPtrArray *safe_point_locking_modules(target *process) {
    /* Symbols that mark an allocator, the dynamic linker, an old libpthread, and Go, whose stacks
     * are tiny. */
    static const char *const marks[] = {"calloc", "__tls_get_addr", "pthread_create", "crosscall2"};
    GPtrArray *modules = g_ptr_array_new();
    for (guint i = 0; i < process->modules->len; i++) {
        target_module *module = &g_array_index(process->modules, target_module, i);
        bool locks = false;
        for (size_t mark = 0; mark < G_N_ELEMENTS(marks) && !locks; mark++)
            locks = target_symbol_in(process, module, marks[mark]);
        if (locks)
            g_ptr_array_add(modules, module);
    }
    return modules;
}

static bool is_in_locking_code(const target *process, const GPtrArray *modules, uint64_t pc) {
    for (guint i = 0; i < modules->len; i++) {
        const target_module *module = modules->pdata[i];
        if (pc >= module->first->start && pc < module->end)
            return true;
    }
    /* Allocators read the clock. */
    const target_mapping *mapping = target_mapping_at(process, pc);
    return !mapping || strcmp(mapping->path, "[vdso]") == 0;
}

/* A thread in a signal handler is not safe, because the handler may have interrupted malloc. */
static bool is_in_handler(const target *process, int thread, uint64_t sp) {
    uint64_t blocked = 0, stack[SEARCHED_STACK_WORDS];
    ptrace(PTRACE_GETSIGMASK, thread, sizeof blocked, &blocked);
    size_t size = blocked ? target_read_some(process, stack, sp & ~UINT64_C(7), sizeof stack) : 0;
    return processor_is_in_handler(stack, size / sizeof *stack, blocked);
}

static bool has_stack_room(const target *process, uint64_t sp) {
    const target_mapping *stack = target_mapping_at(process, sp);
    return stack && (sp - stack->start >= STUB_STACK_BYTES || strcmp(stack->path, "[stack]") == 0);
}

bool safe_point_is_at(const target *process, const GPtrArray *locking_modules, int thread,
                      const thread_moment *moment) {
    /* malloc reads files of the kernel, but never waits for one. */
    bool is_at_a_wait = moment->call >= 0 && disturbance_of(moment) != UNTOUCHABLE &&
                        (moment->is_waiting || moment->call != SYS_read);
    return (is_at_a_wait || !is_in_locking_code(process, locking_modules, moment->pc)) &&
           has_stack_room(process, moment->sp) && !is_in_handler(process, thread, moment->sp);
}
