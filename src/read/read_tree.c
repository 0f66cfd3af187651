/* A stream's threads, and the shape of their trees. */
#include "read/process.h"

static model_thread *model_thread_of(const process_reader *reader, const local_thread *local) {
    return rows_at(&reader->draft->threads, local->thread);
}

local_thread *thread_of(process_reader *reader, uint64_t id) {
    draft_profile *draft = reader->draft;
    local_thread *local = rows_add(&reader->threads, &(local_thread){.id = id, .root = MODEL_NONE});
    if (local->root != MODEL_NONE)
        return local;
    local->thread = draft->threads.count;
    local->root = tree_add_root(&draft->tree, local->thread, MODEL_UNKNOWN);
    local->nodes = ID_LIST(local_node, &draft->index->spent);
    local->places = ID_LIST(uint32_t, &draft->index->spent);
    rows_put(&draft->threads, &(model_thread){.id = draft->next_thread_id++,
                                              .process = reader->id,
                                              .parent = MODEL_NONE,
                                              .root = local->root,
                                              .local_id = id,
                                              .name = LOST_NAME,
                                              .start_ns = reader->leg->start_ns,
                                              .end_ns = MODEL_UNKNOWN});
    return local;
}

void read_threads(process_reader *reader, vms__span payload) {
    uint64_t origin = reader->leg->start_ns;
    for (vms__span row; next_row(reader, &payload, &row);) {
        local_thread *local = thread_of(reader, vms__take_number(&row));
        model_thread *thread = model_thread_of(reader, local);
        local->parent = vms__take_number(&row);
        thread->os_thread = vms__take_number(&row);
        uint64_t start_ns = origin + vms__take_number(&row);
        local->first_leg = local->first_leg ? local->first_leg : reader->leg;
        if (local->first_leg == reader->leg)
            thread->start_ns = start_ns;
        uint64_t end_ns = take_optional(&row);
        thread->end_ns = end_ns == MODEL_UNKNOWN ? end_ns : MAX(origin + end_ns, thread->start_ns);
        thread->name = take_name(reader, &row);
        thread->is_service = vms__take_number(&row) & VMS__THREAD_SERVICE;
        tree_at(&reader->draft->tree, local->root)->first_ns = thread->start_ns;
    }
}

/* Finds or adds a child. The profiler's own frames, and whatever they called, go to one leaf under
 * the root. */
uint32_t child_of(process_reader *reader, uint32_t parent, uint32_t function) {
    draft_tree *tree = &reader->draft->tree;
    const draft_node *above = tree_at(tree, parent);
    if (above->function == MODEL_FN_PROFILER)
        return parent;
    if (function == MODEL_FN_PROFILER)
        parent = ((model_thread *)rows_at(&reader->draft->threads, above->thread))->root;
    return tree_child(tree, parent, function);
}

local_node node_of(process_reader *reader, const local_thread *thread, uint64_t id) {
    if (!id)
        return (local_node){.node = thread->root};
    const local_node *known = id_list_find(&thread->nodes, id);
    if (known)
        return *known;
    return (local_node){
        .node = child_of(reader, thread->root, draft_phase_id(reader->draft, LOST_NAME))};
}

/* Whether a node is an outermost frame, or was called by the user's own code. A few native frames,
 * such as that of `exec`, may lie in between. */
static bool is_started_by_user(const draft_profile *draft, const draft_node *node) {
    enum { MOST_NATIVE_FRAMES = 8 };
    for (int i = 0; i <= MOST_NATIVE_FRAMES; i++) {
        node = tree_at(&draft->tree, node->parent);
        const draft_function *caller = draft_function_at(draft, node->function);
        if (caller->kind != VMS_KIND_NATIVE)
            return caller->kind != VMS_KIND_SCRIPT || !caller->library;
    }
    return false;
}

/* Code that a library compiles from a string, such as the methods of a dataclass, has no line that
 * the user could change. So string code starts as library code, and its cost goes to the line that
 * called it. But the user may run a string too, with `python -c` or `exec`. The two cannot be told
 * apart by their file, so then all string code in the process counts as the user's own. */
static void claim_string_code(process_reader *reader, uint32_t node) {
    draft_profile *draft = reader->draft;
    const draft_node *own = tree_at(&draft->tree, node);
    draft_function *function = draft_function_at(draft, own->function);
    if (!function->is_from_string || function->kind != VMS_KIND_SCRIPT)
        return;
    model_function described = draft_describe_function(draft, own->function);
    reader->runs_a_string |= model_is_top_level(&described) && is_started_by_user(draft, own);
    rows_put(&reader->string_functions, &own->function);
    if (!reader->runs_a_string)
        return;
    /* A thread's nodes may come before those of the string that started it. */
    ROWS_EACH(uint32_t, id, &reader->string_functions)
    draft_function_at(draft, *id)->library = false;
    rows_truncate(&reader->string_functions, 0);
}

void read_nodes(process_reader *reader, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    local_thread *thread = thread_of(reader, vms__take_number(&row));
    uint64_t first_ns = reader->leg->start_ns;
    bool has_string_code = model_runtime(reader->process)->string_file;
    for (uint64_t id = vms__take_number(&row); next_row(reader, &payload, &row); id++) {
        uint32_t parent = node_of(reader, thread, id - vms__take_number(&row)).node;
        uint64_t fn = vms__take_number(&row);
        const machine_code *code = machine_code_of(reader, fn);
        for (uint32_t level = 0; code && level + 1 < code->count; level++)
            parent = child_of(reader, parent, machine_line_of(reader, code, level)->function);
        uint32_t child = child_of(reader, parent, function_of(reader, fn));
        if (has_string_code)
            claim_string_code(reader, child);
        id_list_define(&thread->nodes, id,
                       &(local_node){child, take_small(&row),
                                     code ? rows_index(&reader->machine_codes, code) + 1 : 0});
        first_ns += vms__unzigzag(vms__take_number(&row));
        draft_node *node = tree_at(&reader->draft->tree, child);
        node->first_ns = MIN(node->first_ns, first_ns);
    }
}

void threads_end(process_reader *reader) {
    draft_profile *draft = reader->draft;
    ROWS_EACH(local_thread, local, &reader->threads) {
        /* A thread's parent must be older than the thread, so a damaged file cannot make a
         * cycle. */
        const local_thread *parent =
            rows_find(&reader->threads, &(local_thread){.id = local->parent});
        if (parent && local->parent && parent->id < local->id)
            model_thread_of(reader, local)->parent = parent->thread;

        if (local->unsampled[WALL] || local->unsampled[CPU]) {
            uint32_t node = child_of(reader, local->root, draft_phase_id(draft, UNSAMPLED_NAME));
            for (int clock = 0; clock < CLOCKS; clock++)
                tree_at(&draft->tree, node)->raw[clock] += local->unsampled[clock];
        }
        local->unsampled[WALL] = local->unsampled[CPU] = 0;
        id_list_clear(&local->nodes);
        id_list_clear(&local->places);
        local->nodes = ID_LIST(local_node, &draft->index->spent);
        local->places = ID_LIST(uint32_t, &draft->index->spent);
    }
}
