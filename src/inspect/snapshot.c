#include "inspect/snapshot.h"

#include <string.h>

#include "inspect/cycles.h"
#include "inspect/os_waits.h"

static void free_stack(void *element) {
    snapshot_stack *stack = element;
    g_free((void *)stack->read.frames);
    g_free((void *)stack->read.wait.others);
    g_ptr_array_unref(stack->others);
    g_free(stack);
}

snapshot *snapshot_new(target *process) {
    snapshot *taken = g_new(snapshot, 1);
    *taken = (snapshot){.process = process,
                        .threads = os_threads_list(process),
                        .stacks = g_ptr_array_new_with_free_func(free_stack),
                        .notes = g_ptr_array_new(),
                        .texts = g_string_chunk_new(4096)};
    taken->is_stopped =
        taken->threads.all->len &&
        g_ascii_toupper(g_array_index(taken->threads.all, os_thread, 0).state) == 'T';
    return taken;
}

void snapshot_free(snapshot *taken) {
    g_array_unref(taken->threads.all);
    g_clear_pointer(&taken->cycles, g_ptr_array_unref);
    g_ptr_array_unref(taken->stacks);
    g_ptr_array_unref(taken->notes);
    g_string_chunk_free(taken->texts);
    g_free(taken);
}

void snapshot_add(snapshot *taken, const vmd_stack *stack) {
    snapshot_stack *copy = g_new(snapshot_stack, 1);
    *copy = (snapshot_stack){.read = *stack,
                             .index = taken->stacks->len,
                             .os_id = stack->os_thread ? stack->os_thread->id : 0,
                             .others = g_ptr_array_new()};
    copy->read.frames = g_memdup2(stack->frames, stack->depth * sizeof *stack->frames);
    copy->read.wait.others =
        g_memdup2(stack->wait.others, stack->wait.other_count * sizeof *stack->wait.others);
    g_ptr_array_add(taken->stacks, copy);
}

void snapshot_note(snapshot *taken, const char *sentence) {
    char *kept = g_string_chunk_insert_const(taken->texts, sentence);
    if (!g_ptr_array_find(taken->notes, kept, NULL))
        g_ptr_array_add(taken->notes, kept);
}

static const char *state_of(const os_thread *thread, bool waits) {
    if (thread->state == 'Z')
        return "ended";
    if (waits)
        return "waiting";
    if (g_ascii_toupper(thread->state) == 'T')
        return "stopped";
    return thread->seen.is_running ? "running" : "blocked in the kernel";
}

static void take_kernel_account(snapshot *taken, snapshot_stack *stack, GHashTable *by_thread) {
    const os_thread *thread = (const os_thread *)stack->read.os_thread;
    vmd_wait *wait = &stack->read.wait;
    if (!wait->kind && !stack->read.state) {
        os_wait found = os_wait_of(&taken->threads, thread);
        wait->kind = found.kind;
        wait->what = found.what ? g_string_chunk_insert_const(taken->texts, found.what) : NULL;
        wait->object = found.object;
        wait->may_time_out = thread->seen.has_timeout;
        stack->other_process = found.other_process;
        if (found.other_thread)
            g_ptr_array_add(stack->others, g_hash_table_lookup(by_thread, found.other_thread));
        g_free(found.what);
    }
    if (!stack->read.state)
        stack->read.state = state_of(thread, wait->kind);
}

static void link_stack(snapshot *taken, snapshot_stack *stack, GHashTable *by_id,
                       GHashTable *by_thread) {
    const vmd_wait *wait = &stack->read.wait;
    stack->thread = g_hash_table_lookup(by_id, GSIZE_TO_POINTER(stack->read.thread));
    for (size_t i = 0; i < wait->other_count; i++) {
        snapshot_stack *other = g_hash_table_lookup(by_id, GSIZE_TO_POINTER(wait->others[i]));
        if (other)
            g_ptr_array_add(stack->others, other);
    }
    if (stack->read.os_thread)
        take_kernel_account(taken, stack, by_thread);
    else if (!stack->read.state)
        stack->read.state = wait->kind ? "waiting" : "unknown";
}

void snapshot_finish(snapshot *taken) {
    g_autoptr(GHashTable) by_id = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) by_thread = g_hash_table_new(NULL, NULL);
    for (guint i = taken->stacks->len; i-- > 0;) {
        snapshot_stack *stack = taken->stacks->pdata[i];
        if (stack->read.id)
            g_hash_table_insert(by_id, GSIZE_TO_POINTER(stack->read.id), stack);
        g_hash_table_insert(by_thread, (void *)stack->read.os_thread, stack);
    }
    for (guint i = 0; i < taken->threads.all->len; i++) {
        os_thread *thread = &g_array_index(taken->threads.all, os_thread, i);
        if (g_hash_table_contains(by_thread, thread))
            continue;
        snapshot_add(taken,
                     &(vmd_stack){.kind = "thread",
                                  .name = g_string_chunk_insert_const(taken->texts, thread->name),
                                  .os_thread = &thread->seen});
        snapshot_stack *stack = taken->stacks->pdata[taken->stacks->len - 1];
        stack->is_native = true;
        g_hash_table_insert(by_thread, thread, stack);
    }
    for (guint i = 0; i < taken->stacks->len; i++)
        link_stack(taken, taken->stacks->pdata[i], by_id, by_thread);
    taken->cycles = cycles_find(taken->stacks);
}

void snapshot_confirm_cycles(snapshot *taken, const snapshot *later) {
    for (guint i = taken->cycles->len; i-- > 0;)
        if (!g_ptr_array_find_with_equal_func(later->cycles, taken->cycles->pdata[i], cycles_equal,
                                              NULL))
            g_ptr_array_remove_index(taken->cycles, i);
}
