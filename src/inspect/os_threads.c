#include "inspect/os_threads.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "inspect/target_symbols.h"

static const char *field_of(const char *status, const char *label) {
    const char *found = strstr(status, label);
    return found ? found + strlen(label) : "";
}

static bool read_status(const target *process, os_thread *thread) {
    g_autofree char *status = target_proc_file(process->pid, "task/%d/status", thread->seen.id);
    if (!status)
        return false;
    const char *name = field_of(status, "Name:\t");
    g_snprintf(thread->name, sizeof thread->name, "%.*s", (int)strcspn(name, "\n"), name);
    thread->state = *field_of(status, "\nState:\t");
    thread->switches = strtoull(field_of(status, "\nvoluntary_ctxt_switches:"), NULL, 10) +
                       strtoull(field_of(status, "\nnonvoluntary_ctxt_switches:"), NULL, 10);
    /* It has an id in each namespace, and the innermost is last. */
    thread->own_id = thread->seen.id;
    for (char *at = (char *)field_of(status, "\nNSpid:"); *at == '\t';)
        thread->own_id = (int)strtol(at + 1, &at, 10);
    return true;
}

/* A wait with a timeout that was stopped and continued goes on as restart_syscall, with the same
 * arguments. */
static bool waits_on_futex(const os_thread *thread) {
    int operation = (int)thread->arguments[1], command = operation & FUTEX_CMD_MASK;
    if (thread->call == SYS_restart_syscall)
        return command == FUTEX_WAIT_BITSET;
    return thread->call == SYS_futex && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET);
}

/* The file says "running", or has a system call and its arguments, or -1; and then sp and pc. */
bool os_thread_look_again(const target *process, os_thread *thread) {
    const os_thread before = *thread;
    g_autofree char *text = target_proc_file(process->pid, "task/%d/syscall", thread->seen.id);
    char *at = text;
    thread->seen.is_running = text ? *text == 'r' : thread->state == 'R';
    bool is_placed = text && !thread->seen.is_running;
    thread->call = is_placed ? strtol(at, &at, 10) : NO_CALL;
    for (size_t i = 0; i < G_N_ELEMENTS(thread->arguments); i++)
        thread->arguments[i] = thread->call >= 0 ? strtoull(at, &at, 16) : 0;
    thread->sp = is_placed ? strtoull(at, &at, 16) : 0;
    thread->pc = is_placed ? strtoull(at, &at, 16) : 0;
    thread->seen.futex = waits_on_futex(thread) ? thread->arguments[0] : 0;
    thread->seen.has_timeout = thread->seen.futex && thread->arguments[3];
    return !thread->seen.is_running && thread->sp == before.sp && thread->pc == before.pc &&
           !memcmp(thread->arguments, before.arguments, sizeof before.arguments);
}

os_threads os_threads_list(target *process) {
    os_threads threads = {process, g_array_new(FALSE, FALSE, sizeof(os_thread)), 0};
    g_autofree char *path = g_strdup_printf("/proc/%d/task", process->pid);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        os_thread thread = {.seen.id = (int)strtol(name, NULL, 10)};
        if (!read_status(process, &thread))
            continue;
        os_thread_look_again(process, &thread);
        g_array_append_val(threads.all, thread);
    }
    return threads;
}

bool os_threads_stood_still(const os_threads *threads) {
    for (guint i = 0; i < threads->all->len; i++) {
        os_thread before = g_array_index(threads->all, os_thread, i), now = before;
        if (!read_status(threads->process, &now) || now.state == 'R' || !now.switches ||
            now.switches != before.switches)
            return false;
    }
    return true;
}

/* glibc tells debuggers where the id is, in three numbers of which the offset is the last. */
static int id_in(os_threads *threads, uint64_t pthread) {
    uint32_t description[3];
    if (!threads->id_offset) {
        uint64_t address = target_symbol(threads->process, "_thread_db_pthread_tid", NULL);
        bool is_told = target_read(threads->process, description, address, sizeof description);
        threads->id_offset = is_told ? (int)description[2] : -1;
    }
    int id = 0;
    if (threads->id_offset > 0)
        target_read(threads->process, &id, pthread + threads->id_offset, sizeof id);
    return id;
}

/* The id that a runtime has noted may be from before a fork, so the C library's comes first. */
os_thread *os_threads_find(os_threads *threads, uint64_t pthread, int own_id) {
    int id = pthread ? id_in(threads, pthread) : 0;
    for (guint i = 0; i < threads->all->len; i++)
        if (g_array_index(threads->all, os_thread, i).own_id == (id > 0 ? id : own_id))
            return &g_array_index(threads->all, os_thread, i);
    return NULL;
}

/* The thread whose stack a mapping is. A running thread does not show its stack pointer, but glibc
 * keeps its descriptor at the top of its stack. The descriptor starts with its own address, and has
 * it again two words on. */
static os_thread *owner_of(os_threads *threads, const target_mapping *stack) {
    uint64_t words[1024], start = stack->end - sizeof words;
    if (!strcmp(stack->path, "[stack]"))
        return threads->all->len ? &g_array_index(threads->all, os_thread, 0) : NULL;
    if (!target_read(threads->process, words, start, sizeof words))
        return NULL;
    for (size_t i = 0; i + 2 < G_N_ELEMENTS(words); i++)
        if (words[i] == start + i * sizeof *words && words[i + 2] == words[i])
            return os_threads_find(threads, words[i], 0);
    return NULL;
}

os_thread *os_threads_with_stack(os_threads *threads, uint64_t address) {
    const target_mapping *stack = target_mapping_at(threads->process, address);
    if (!stack)
        return NULL;
    os_thread *nearest = NULL;
    for (guint i = 0; i < threads->all->len; i++) {
        os_thread *each = &g_array_index(threads->all, os_thread, i);
        if (each->sp >= stack->start && each->sp <= address && (!nearest || each->sp > nearest->sp))
            nearest = each;
    }
    return nearest ? nearest : owner_of(threads, stack);
}
