#include "cli/dump_print.h"

#include <inttypes.h>
#include <string.h>

#include "cli/terminal.h"
#include "cli/text.h"

enum { MOST_NAMED = 3, SHORTEST_REPEAT = 4, LONGEST_COMMAND = 300 };

static void add_label(GString *out, const snapshot_stack *stack) {
    g_string_append(out, stack->is_native ? "native thread" : stack->read.kind);
    if (stack->os_id)
        g_string_append_printf(out, " %d", stack->os_id);
    if (stack->read.name && *stack->read.name)
        g_string_append_printf(out, " \"%s\"", stack->read.name);
    else if (!stack->os_id)
        g_string_append_printf(out, " 0x%" PRIxPTR, stack->read.id);
}

static void add_labels(GString *out, const GPtrArray *stacks) {
    guint named = stacks->len > MOST_NAMED + 1 ? MOST_NAMED : stacks->len;
    for (guint i = 0; i < named; i++) {
        g_string_append(out, !i ? "" : i + 1 == stacks->len ? " and " : ", ");
        add_label(out, stacks->pdata[i]);
    }
    if (named < stacks->len)
        g_string_append_printf(out, " and %u more", stacks->len - named);
}

static void add_frame(GString *out, const vmd_frame *frame) {
    g_string_append(out, frame->name);
    if (frame->file && frame->line)
        g_string_append_printf(out, " (%s:%" PRIu32 ")", frame->file, frame->line);
    else
        g_string_append_printf(out, " (%s)", frame->file ? frame->file : "native");
}

static void add_wait(GString *out, const snapshot_stack *stack) {
    const vmd_wait *wait = &stack->read.wait;
    bool has_other = stack->others->len || stack->other_process;
    g_string_append(out, "waits for ");
    if (wait->kind == VMD_WAIT_END)
        g_string_append_printf(out, "the end of %s", has_other ? "" : wait->what);
    else
        g_string_append(out, wait->what);
    if (wait->object)
        g_string_append_printf(out, " 0x%" PRIxPTR, wait->object);
    if (wait->kind == VMD_WAIT_LOCK)
        g_string_append(out, has_other ? ", held by " : ", whose holder is unknown");
    add_labels(out, stack->others);
    if (stack->other_process)
        g_string_append_printf(out, "process %d", stack->other_process);
    if (wait->held_in && has_other)
        g_string_append_printf(out, " in a `with` block of %s", wait->held_in);
}

static void add_state(GString *out, const snapshot_stack *stack) {
    if (stack->thread) {
        g_string_append(out, " of ");
        add_label(out, stack->thread);
    }
    g_string_append(out, ": ");
    if (stack->read.holds_global_lock)
        g_string_append(out, "holds the global lock, ");
    if (stack->read.wait.kind)
        add_wait(out, stack);
    else
        g_string_append(out, stack->read.state);
}

/* Takes the text out of `line`. */
static void print_line(FILE *out, terminal_style style, GString *line) {
    g_autofree char *safe = text_line(line->str);
    terminal_write(out, style, safe);
    fputc('\n', out);
    g_string_truncate(line, 0);
}

static bool is_same_frame(const vmd_frame *a, const vmd_frame *b) {
    return a->line == b->line && !strcmp(a->name, b->name) && !g_strcmp0(a->file, b->file);
}

static void print_group(FILE *out, const GPtrArray *group) {
    const snapshot_stack *stack = group->pdata[0];
    const vmd_frame *frames = stack->read.frames;
    g_autoptr(GString) line = g_string_new(NULL);
    add_labels(line, group);
    add_state(line, stack);
    *line->str = g_ascii_toupper(*line->str);
    fputc('\n', out);
    print_line(out, STYLE_BOLD, line);
    for (size_t i = 0, run; i < stack->read.depth; i += run) {
        for (run = 1; i + run < stack->read.depth && is_same_frame(frames + i, frames + i + run);)
            run++;
        run = run < SHORTEST_REPEAT ? 1 : run;
        add_frame(g_string_append(line, "    "), frames + i);
        if (run > 1)
            g_string_append_printf(line, ", %zu times", run);
        print_line(out, frames[i].file ? STYLE_PLAIN : STYLE_DIM, line);
    }
    if (stack->read.caveat) {
        g_string_printf(line, "    [%s]", stack->read.caveat);
        print_line(out, STYLE_DIM, line);
    }
}

/* A server has thousands of tasks, and dozens of threads, that stand in one place. */
static GPtrArray *group_alike(const GPtrArray *stacks) {
    GPtrArray *groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < stacks->len; i++) {
        snapshot_stack *stack = stacks->pdata[i];
        GString *text = g_string_new(stack->is_native ? "" : stack->read.kind);
        add_state(text, stack);
        for (size_t at = 0; at < stack->read.depth; at++)
            add_frame(text, &stack->read.frames[at]);
        g_string_append(text, stack->read.caveat ? stack->read.caveat : "");
        GPtrArray *group = g_hash_table_lookup(by_text, text->str);
        if (!group)
            g_ptr_array_add(groups, group = g_ptr_array_new());
        g_ptr_array_add(group, stack);
        g_hash_table_insert(by_text, g_string_free(text, FALSE), group);
    }
    return groups;
}

static void print_cycle(FILE *out, const GPtrArray *cycle) {
    bool may_time_out = false;
    for (guint i = 0; i < cycle->len; i++)
        may_time_out |= ((const snapshot_stack *)cycle->pdata[i])->read.wait.may_time_out;
    g_autoptr(GString) line =
        g_string_new(may_time_out ? "Deadlock, unless a timeout ends it:" : "Deadlock:");
    fputc('\n', out);
    print_line(out, STYLE_BAD, line);
    for (guint i = 0; i < cycle->len; i++) {
        add_label(g_string_append(line, "    "), cycle->pdata[i]);
        add_wait(g_string_append_c(line, ' '), cycle->pdata[i]);
        print_line(out, STYLE_PLAIN, line);
    }
}

void dump_print(FILE *out, const snapshot *taken, const char *runtimes) {
    const char *command = taken->process->command;
    g_autoptr(GString) line = g_string_new(NULL);
    g_string_printf(line, "Process %d: %.*s%s", taken->process->pid, LONGEST_COMMAND, command,
                    strlen(command) > LONGEST_COMMAND ? "..." : "");
    print_line(out, STYLE_BOLD, line);
    g_string_printf(line, "%s%s", runtimes, taken->is_stopped ? ", stopped" : "");
    print_line(out, STYLE_PLAIN, line);
    for (guint i = 0; i < taken->notes->len; i++)
        terminal_paragraph(out, STYLE_PLAIN, "Note: ", "%s", (char *)taken->notes->pdata[i]);
    for (guint i = 0; i < taken->cycles->len; i++)
        print_cycle(out, taken->cycles->pdata[i]);
    g_autoptr(GPtrArray) groups = group_alike(taken->stacks);
    for (guint i = 0; i < groups->len; i++)
        print_group(out, groups->pdata[i]);
}
