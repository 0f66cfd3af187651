#include "cli/attach/injection.h"

#include <elf.h>
#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/attach/safe_point.h"
#include "inspect/target_symbols.h"

enum { PATIENCE_US = 5 * G_USEC_PER_SEC, PAUSE_BETWEEN_TRIES_US = 500 };

typedef struct injection_job {
    target *process;
    stub_block *block;
    GPtrArray *locking_modules;
    uint64_t stub;
    gint64 deadline;
    int error; /* 0 once the stub is on its way. */
    bool has_stub;
} injection_job;

static bool fail(GError **error, const char *reason) {
    g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, reason);
    return false;
}

/* Before glibc 2.34, some are in libdl and libpthread. */
static bool find_functions(target *process, target_module *libc, stub_block *block) {
    const struct {
        const char *name;
        uint64_t *address;
    } wanted[] = {{"__errno_location", &block->errno_location},
                  {"pthread_create", &block->pthread_create},
                  {"pthread_self", &block->pthread_self},
                  {"pthread_detach", &block->pthread_detach},
                  {"dlopen", &block->dlopen},
                  {"dlsym", &block->dlsym},
                  {"dlerror", &block->dlerror},
                  {"snprintf", &block->snprintf},
                  {"dprintf", &block->dprintf}};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++) {
        uint64_t address = target_symbol_in(process, libc, wanted[i].name);
        if (!(*wanted[i].address = address ? address : target_symbol(process, wanted[i].name, 0)))
            return false;
    }
    return true;
}

/* Code is mapped in whole pages, and nothing uses the rest of a segment's last one. */
static uint64_t find_padding(const target *process, const target_module *module, size_t size) {
    uint64_t base = module->first->start, page = (uint64_t)getpagesize(), bias = 0;
    Elf64_Ehdr header = {0};
    target_read(process, &header, base, sizeof header);
    Elf64_Phdr segment;
    for (unsigned i = 0;
         i < header.e_phnum &&
         target_read(process, &segment, base + header.e_phoff + i * sizeof segment, sizeof segment);
         i++) {
        if (segment.p_type == PT_LOAD && !segment.p_offset)
            bias = base - segment.p_vaddr;
        uint64_t end = (bias + segment.p_vaddr + segment.p_memsz + 15) & ~UINT64_C(15);
        const target_mapping *mapping = target_mapping_at(process, end);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && -end % page >= size + 8 &&
            mapping && mapping->is_executable && !mapping->is_shared)
            return end;
    }
    return 0;
}

/* The stub must stay for as long as its thread runs, and the first choices are never unloaded. */
static uint64_t find_room_for_stub(target *process, const GPtrArray *lasting_modules) {
    size_t size;
    processor_stub(&size);
    uint64_t room = find_padding(process, &g_array_index(process->modules, target_module, 0), size);
    for (guint i = 0; !room && i < lasting_modules->len; i++)
        room = find_padding(process, lasting_modules->pdata[i], size);
    for (guint i = process->modules->len; !room && i--;)
        room = find_padding(process, &g_array_index(process->modules, target_module, i), size);
    return room;
}

/* Waits for the thread to stop, and leaves the kernel's report of that in place. Taking the report
 * would lose the signal that it may carry, if the command were killed before it had passed that
 * on. */
static bool await_stop(int thread, gint64 deadline, siginfo_t *stop) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    do {
        *stop = (siginfo_t){0};
        if (waitid(P_PID, (id_t)thread, stop, WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL) != 0)
            return false;
        if (stop->si_pid)
            return true;
        sigtimedwait(&child, NULL, &(struct timespec){0, 1000000});
    } while (g_get_monotonic_time() < deadline);
    return false;
}

/* A stop is reported before a signal that is already on its way. If that is a fault, its handler
 * must find the thread where it happened: HotSpot's polls and null checks are faults. */
static bool has_own_signal_coming(int thread) {
    enum { MOST_LOOKED_AT = 32 };
    siginfo_t pending[MOST_LOOKED_AT];
    uint64_t blocked = 0;
    ptrace(PTRACE_GETSIGMASK, thread, sizeof blocked, &blocked);
    long count = ptrace(PTRACE_PEEKSIGINFO, thread,
                        &(struct __ptrace_peeksiginfo_args){.nr = MOST_LOOKED_AT}, pending);
    for (long i = 0; i < count; i++)
        if (!(blocked >> (pending[i].si_signo - 1) & 1))
            return true;
    return false;
}

static bool divert_if_safe(injection_job *job, int thread) {
    thread_registers registers;
    thread_moment moment;
    size_t size;
    const uint8_t *stub = processor_stub(&size);
    stub_block block = *job->block;
    if (!processor_read(thread, &registers, &moment))
        return false;
    job->has_stub = job->has_stub || processor_write(thread, job->stub, stub, size);
    return job->has_stub && !processor_finish_write(thread, &registers, job->stub) &&
           !has_own_signal_coming(thread) &&
           safe_point_is_at(job->process, job->locking_modules, thread, &moment) &&
           processor_divert(thread, &registers, job->stub, &block);
}

/* Gives 0, EAGAIN or EPERM. */
static int try_thread(injection_job *job, int thread) {
    if (ptrace(PTRACE_SEIZE, thread, NULL, NULL) != 0)
        return errno == EPERM ? EPERM : EAGAIN;
    siginfo_t stop;
    if (ptrace(PTRACE_INTERRUPT, thread, NULL, NULL) != 0 ||
        !await_stop(thread, job->deadline, &stop) || stop.si_code != CLD_TRAPPED)
        return EAGAIN;
    bool is_ours = stop.si_status == (SIGTRAP | PTRACE_EVENT_STOP << 8);
    bool diverted = is_ours && divert_if_safe(job, thread);
    long signal_to_pass_on = stop.si_status >> 8 ? 0 : stop.si_status;
    ptrace(PTRACE_DETACH, thread, NULL, signal_to_pass_on);
    return diverted ? 0 : EAGAIN;
}

/* A thread that is ending refuses with EPERM too, so only several refusals mean a lack of
 * permission. */
static void *keep_trying(void *context) {
    enum { MOST_REFUSALS = 3 };
    injection_job *job = context;
    for (unsigned round = 0, refusals = 0;; round++) {
        int thread = safe_point_choose(job->process->pid, round);
        job->error = thread ? try_thread(job, thread) : EAGAIN;
        if (!job->error || (job->error == EPERM && ++refusals == MOST_REFUSALS) ||
            g_get_monotonic_time() >= job->deadline)
            return NULL;
        if (kill(job->process->pid, 0) != 0 && errno == ESRCH) {
            job->error = ESRCH;
            return NULL;
        }
        g_usleep(PAUSE_BETWEEN_TRIES_US);
    }
}

/* ptrace cannot let go of a thread that has yet to stop, but the end of the tracing thread does.
 * Ctrl-Z is put off, for it would keep the target's thread stopped too. */
static void run_on_own_thread(injection_job *job) {
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    g_thread_join(g_thread_new("tracer", keep_trying, job));
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
}

bool injection_run(target *process, stub_block *block, GError **error) {
    Elf64_Ehdr header = {0};
    const target_module *program = &g_array_index(process->modules, target_module, 0);
    target_read(process, &header, program->first->start, sizeof header);
    g_autofree char *status = target_proc_file(process->pid, "status");
    const char *obstacle = processor_obstacle(&header, status);
    if (obstacle)
        return fail(error, obstacle);
    target_module *libc = NULL;
    if (!target_symbol(process, "gnu_get_libc_version", &libc))
        return fail(error, "it is linked statically, or has another C library than glibc, or one "
                           "that has been upgraded since it started, which only root can read");
    /* The thread that is stopped may hold any lock of the program's, so it cannot load them. */
    if (!find_functions(process, libc, block))
        return fail(error, "it has not loaded both libpthread and libdl, which are separate "
                           "before glibc 2.34. Start it with 'vmscope run', or with "
                           "LD_PRELOAD=libpthread.so.0:libdl.so.2");
    /* glibc needs its own two signals, 32 and 33, to reach every thread. */
    block->signals_to_block = ~(UINT64_C(3) << 31);
    g_autoptr(GPtrArray) locking = safe_point_locking_modules(process);
    injection_job job = {.process = process,
                         .block = block,
                         .locking_modules = locking,
                         .stub = find_room_for_stub(process, locking),
                         .deadline = g_get_monotonic_time() + PATIENCE_US};
    if (!job.stub)
        return fail(error, "none of its libraries has room for the code that loads vmscope");
    run_on_own_thread(&job);
    if (job.error == EPERM)
        g_set_error_literal(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "no permission");
    else if (job.error)
        fail(error, job.error == ESRCH
                        ? "it has ended"
                        : "for 5 seconds, none of its threads was at a point where "
                          "it is safe to enter. 'vmscope dump' shows where they are");
    return !job.error;
}
