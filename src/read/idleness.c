/* Marks the waits that the caller's rule calls idle, and leaves them out if the filter says so. */
#include "read/process.h"

/* A deeper stack is never called idle, since a loop that waits for work has few callers. */
enum { DEEPEST_IDLE_STACK = 256 };

typedef struct wait_verdict {
    uint32_t node;
    vms_state state;
    model_idleness idleness;
} wait_verdict;

void idleness_begin(process_reader *reader) {
    reader->waits = KEYED_ROWS(wait_verdict, state, NULL);
}

static model_idleness ask_caller(const process_reader *reader, uint32_t innermost,
                                 vms_state state) {
    const draft_profile *draft = reader->draft;
    model_function stack[DEEPEST_IDLE_STACK];
    const draft_node *node = tree_at(&draft->tree, innermost);
    const model_thread *thread = rows_at(&draft->threads, node->thread);
    model_wait wait = {.process = reader->process,
                       .thread = thread,
                       .on_main_thread = model_is_main_thread(thread, reader->process),
                       .state = state,
                       .stack = stack};
    for (; node->parent != MODEL_NONE; node = tree_at(&draft->tree, node->parent)) {
        if (wait.depth == DEEPEST_IDLE_STACK)
            return NOT_IDLE;
        if (!draft_function_at(draft, node->function)->is_machine)
            stack[wait.depth++] = draft_describe_function(draft, node->function);
    }
    return draft->is_idle(&wait);
}

static model_idleness idleness_of(process_reader *reader, uint32_t node, vms_state state) {
    if (!reader->draft->is_idle || !reader->process->has_states)
        return NOT_IDLE;
    wait_verdict key = {.node = node, .state = state};
    const wait_verdict *verdict = rows_find(&reader->waits, &key);
    if (verdict)
        return verdict->idleness;
    key.idleness = ask_caller(reader, node, state);
    rows_put(&reader->waits, &key);
    return key.idleness;
}

bool is_idle_wait(process_reader *reader, uint32_t node, vms_state state) {
    return idleness_of(reader, node, state) != NOT_IDLE;
}

static void mark_callers(const draft_tree *tree, uint32_t node) {
    for (; node != MODEL_NONE && !tree_at(tree, node)->has_idled;
         node = tree_at(tree, node)->parent)
        tree_at(tree, node)->has_idled = true;
}

void find_idleness(process_reader *reader) {
    EACH_OWN_SAMPLE(sample, reader) {
        bool is_wait = sample->state == VMS_STATE_BLOCKED || sample->state == VMS_STATE_LOCK ||
                       sample->state == VMS_STATE_GLOBAL_LOCK;
        model_idleness idleness =
            is_wait ? idleness_of(reader, sample->node, (vms_state)sample->state) : NOT_IDLE;
        if (idleness != NOT_IDLE) {
            sample->state = VMS_STATE_IDLE;
            sample->holder = MODEL_NONE;
        }
        uint32_t thread = tree_at(&reader->draft->tree, sample->node)->thread;
        if (idleness == IDLE_AS_MASTER)
            ((model_thread *)rows_at(&reader->draft->threads, thread))->is_master = true;
        else if (sample->state == VMS_STATE_IDLE)
            mark_callers(&reader->draft->tree, sample->node);
    }
}

static bool is_hidden_service(const process_reader *reader, uint32_t node) {
    const draft_profile *draft = reader->draft;
    const model_thread *thread = rows_at(&draft->threads, tree_at(&draft->tree, node)->thread);
    return reader->filter->hide_service && thread->is_service;
}

static void leave_out(draft_profile *draft, uint32_t id, const uint64_t *raw,
                      const uint64_t *time) {
    draft_node *node = tree_at(&draft->tree, id);
    if (node->function != MODEL_FN_PROFILER) {
        draft_left_out *sums = rows_add(&draft->left_out, &(draft_left_out){.node = id});
        for (int clock = 0; clock < CLOCKS; clock++)
            sums->time[clock] += time[clock];
    }
    for (int clock = 0; clock < CLOCKS; clock++) {
        node->raw[clock] -= raw[clock];
        node->time[clock] -= time[clock];
    }
}

void leave_out_idleness(process_reader *reader) {
    draft_profile *draft = reader->draft;
    uint32_t kept = reader->first_sample;
    EACH_OWN_SAMPLE(sample, reader) {
        if ((reader->filter->hide_idle && sample->state == VMS_STATE_IDLE) ||
            is_hidden_service(reader, sample->node))
            leave_out(draft, sample->node, sample->raw, sample->time);
        else
            *(draft_sample *)rows_at(&draft->samples, kept++) = *sample;
    }
    rows_truncate(&draft->samples, kept);
    for (uint32_t n = reader->first_node; n < draft->tree.nodes.count; n++)
        if (is_hidden_service(reader, n))
            leave_out(draft, n, tree_at(&draft->tree, n)->raw, tree_at(&draft->tree, n)->time);
}
