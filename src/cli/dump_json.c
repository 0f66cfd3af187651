#include <inttypes.h>

#include "cli/dump_print.h"
#include "read/text.h"

static json_t *text_or_null(const char *bytes) {
    g_autofree char *text = text_utf8(bytes);
    return bytes ? json_string(text) : json_null();
}

static json_t *number_or_null(json_int_t number) {
    return number ? json_integer(number) : json_null();
}

static json_t *frame_json(const vmd_frame *frame) {
    return json_pack("{so so so}", "function", text_or_null(frame->name), "file",
                     text_or_null(frame->file), "line", number_or_null(frame->line));
}

static json_t *ids_json(const GPtrArray *stacks) {
    json_t *ids = json_array();
    for (guint i = 0; i < stacks->len; i++)
        json_array_append_new(ids, json_integer(((const snapshot_stack *)stacks->pdata[i])->index));
    return ids;
}

static json_t *wait_json(const snapshot_stack *stack) {
    static const char *const kinds[] = {
        [VMD_WAIT_LOCK] = "lock", [VMD_WAIT_END] = "end", [VMD_WAIT_EVENT] = "event"};
    const vmd_wait *wait = &stack->read.wait;
    if (!wait->kind)
        return json_null();
    return json_pack("{ss so so so so so}", "kind", kinds[wait->kind], "what",
                     text_or_null(wait->what), "address",
                     wait->object ? json_sprintf("0x%" PRIxPTR, wait->object) : json_null(),
                     "stacks", ids_json(stack->others), "process",
                     number_or_null(stack->other_process), "held_in", text_or_null(wait->held_in));
}

static json_t *stack_json(const snapshot_stack *stack) {
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->read.depth; i++)
        json_array_append_new(frames, frame_json(&stack->read.frames[i]));
    return json_pack("{ss so so so ss sb so so so}", "kind",
                     stack->is_native ? "native thread" : stack->read.kind, "name",
                     text_or_null(stack->read.name), "tid", number_or_null(stack->os_id), "thread",
                     stack->thread ? json_integer(stack->thread->index) : json_null(), "state",
                     stack->read.state, "holds_global_lock", stack->read.holds_global_lock,
                     "waits_for", wait_json(stack), "frames", frames, "caveat",
                     text_or_null(stack->read.caveat));
}

json_t *dump_json(const snapshot *taken, const char *runtimes) {
    json_t *stacks = json_array(), *cycles = json_array(), *notes = json_array();
    for (guint i = 0; i < taken->stacks->len; i++)
        json_array_append_new(stacks, stack_json(taken->stacks->pdata[i]));
    for (guint i = 0; i < taken->cycles->len; i++)
        json_array_append_new(cycles, ids_json(taken->cycles->pdata[i]));
    for (guint i = 0; i < taken->notes->len; i++)
        json_array_append_new(notes, text_or_null(taken->notes->pdata[i]));
    return json_pack("{si so so sb so so so}", "pid", taken->process->pid, "command",
                     text_or_null(taken->process->command), "runtime", text_or_null(runtimes),
                     "stopped", taken->is_stopped, "notes", notes, "deadlocks", cycles, "stacks",
                     stacks);
}
