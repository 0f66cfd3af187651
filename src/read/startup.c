/* Marks the call paths that load code.
 *
 * Many programs run wholly inside an import, as under `require "rails/commands"`. Such an import is
 * recognised by what runs under it. It is not start-up itself, though the imports inside it are. */
#include "read/process.h"

/* Exit handlers may run for this part of a thread's time after the program has ended. */
enum { EPILOGUE_PART = 20 };

typedef struct subtree {
    uint64_t wall_ns;
    uint64_t idle_ns;
    uint64_t last_ns; /* 0 without samples. */
    bool is_loader;
} subtree;

static subtree *sum_subtrees(const process_reader *reader) {
    const draft_tree *tree = &reader->draft->tree;
    uint32_t first = reader->first_node;
    subtree *sums = g_new0(subtree, tree->nodes.count - first + 1);
    EACH_OWN_SAMPLE(sample, reader) {
        subtree *own = &sums[sample->node - first];
        own->last_ns = MAX(own->last_ns, sample->end_ns);
        own->idle_ns += sample->state == VMS_STATE_IDLE ? sample->raw[WALL] : 0;
    }
    for (uint32_t n = tree->nodes.count; n-- > first;) {
        const draft_node *node = tree_at(tree, n);
        subtree *own = &sums[n - first];
        own->wall_ns += node->raw[WALL];
        if (node->parent == MODEL_NONE)
            continue;
        subtree *parent = &sums[node->parent - first];
        parent->wall_ns += own->wall_ns;
        parent->last_ns = MAX(parent->last_ns, own->last_ns);
        parent->idle_ns += own->idle_ns;
    }
    return sums;
}

/* Whether the whole program runs under a node: it has most of its thread's time, and either lasts
 * to the thread's end or holds a loop that waits for work. */
static bool holds_the_program(const subtree *own, const subtree *thread) {
    return own->wall_ns > thread->wall_ns / 2 &&
           (own->idle_ns > own->wall_ns / 2 ||
            thread->last_ns - own->last_ns <= thread->wall_ns / EPILOGUE_PART);
}

void find_startup(process_reader *reader) {
    draft_profile *draft = reader->draft;
    if (!draft->has_loaders || reader->process->began_earlier)
        return;
    uint32_t first = reader->first_node;
    g_autofree subtree *sums = sum_subtrees(reader);
    for (uint32_t n = first; n < draft->tree.nodes.count; n++) {
        draft_node *node = tree_at(&draft->tree, n);
        if (node->parent == MODEL_NONE)
            continue;
        const draft_function *function = draft_function_at(draft, node->function);
        const model_thread *thread = rows_at(&draft->threads, node->thread);
        subtree *own = &sums[n - first];
        bool is_loaded = sums[node->parent - first].is_loader;
        own->is_loader = function->loads_code || (is_loaded && function->kind == VMS_KIND_NATIVE);
        /* A phase that loads code is always start-up, because the runtime itself says that the
         * program has not begun. */
        node->in_startup =
            tree_at(&draft->tree, node->parent)->in_startup ||
            (function->loads_code && function->kind == VMS_KIND_PHASE) ||
            ((own->is_loader || is_loaded) && !holds_the_program(own, &sums[thread->root - first]));
    }
    EACH_OWN_SAMPLE(sample, reader)
    sample->in_startup = tree_at(&draft->tree, sample->node)->in_startup;
}
