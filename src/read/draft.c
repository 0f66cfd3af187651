#include "read/draft.h"

#include "format/secrets.h"

#include <string.h>

/* So many children of a node are kept in a list, which lies close together in memory. Any more go
 * into a hash table. */
enum { LISTED_CHILDREN = 8 };

typedef struct wide_child {
    uint32_t parent;
    uint32_t function;
    uint32_t child;
} wide_child;

draft_tree tree_new(uint64_t *spent) {
    return (draft_tree){ROWS(draft_node, spent), KEYED_ROWS(wide_child, function, spent)};
}

void tree_clear(draft_tree *tree) {
    rows_clear(&tree->nodes);
    rows_clear(&tree->wide);
}

uint32_t tree_add_root(draft_tree *tree, uint32_t thread, uint64_t first_ns) {
    rows_put(&tree->nodes, &(draft_node){.parent = MODEL_NONE,
                                         .function = MODEL_FN_THREAD,
                                         .thread = thread,
                                         .first_ns = first_ns});
    return tree->nodes.count - 1;
}

uint32_t tree_child(draft_tree *tree, uint32_t parent, uint32_t function) {
    draft_node *above = tree_at(tree, parent);
    uint32_t child = above->last_child;
    for (uint32_t left = above->listed; left; left--) {
        if (tree_at(tree, child)->function == function)
            return child;
        child = tree_at(tree, child)->previous_sibling;
    }

    child = tree->nodes.count;
    draft_node node = {.parent = parent,
                       .function = function,
                       .thread = above->thread,
                       .previous_sibling = above->last_child,
                       .first_ns = MODEL_UNKNOWN};
    if (above->listed < LISTED_CHILDREN) {
        above->listed++;
        above->last_child = child;
    } else {
        const wide_child *known = rows_add(&tree->wide, &(wide_child){parent, function, child});
        if (known->child != child)
            return known->child;
    }
    rows_put(&tree->nodes, &node);
    return child;
}

void draft_init(draft_profile *draft, model *profile, stream_index *index) {
    uint64_t *spent = &index->spent;
    *draft = (draft_profile){.profile = profile,
                             .index = index,
                             .machine_names = machine_names_read(index),
                             .tree = tree_new(spent),
                             .functions = KEYED_ROWS(draft_function, kind, spent),
                             .details = KEYED_ROWS(draft_detail, flags, spent),
                             .places = ROWS(draft_place, spent),
                             .samples = ROWS(draft_sample, spent),
                             .instances = ROWS(draft_instance, spent),
                             .instance_waits = ROWS(draft_instance_wait, spent),
                             .stalls = ROWS(model_stall, spent),
                             .outside = ROWS(outside_cpu, spent),
                             .left_out = KEYED_ROWS(draft_left_out, node, spent),
                             .foreign_processes = ROWS(uint32_t, spent),
                             .tiers = KEYED_ROWS(draft_tier, name, spent),
                             .thread_names = g_ptr_array_new(),
                             .lines = KEYED_ROWS(model_line, line, spent),
                             .seen = KEYED_ROWS(draft_seen, namesake, spent),
                             .threads = ROWS(model_thread, spent),
                             .intervals = ROWS(model_interval, spent),
                             .activities = KEYED_ROWS(model_activity, thread, spent),
                             .gcs = ROWS(model_gc, spent),
                             .frees = KEYED_ROWS(model_free, age, spent),
                             .censuses = ROWS(model_census, spent),
                             .counters = KEYED_ROWS(model_counter, name, spent),
                             .buckets = KEYED_ROWS(model_bucket, bucket, spent),
                             .sites = KEYED_ROWS(model_site, line, spent),
                             .meta = KEYED_ROWS(model_meta, value, spent),
                             .notes = KEYED_ROWS(model_note, is_error, spent),
                             .losses = KEYED_ROWS(model_loss, what, spent),
                             .increments = ROWS(model_increment, spent),
                             .model_functions = ROWS(model_function, spent)};
    rows_put(&draft->places, &(draft_place){0});
    draft_keep_function(draft, draft_phase_id(draft, "(thread)"));
    draft_keep_function(draft, draft_phase_id(draft, "(profiler)"));
}

void draft_clear(draft_profile *draft) {
    row_set *sets[] = {&draft->functions,
                       &draft->details,
                       &draft->seen,
                       &draft->threads,
                       &draft->intervals,
                       &draft->activities,
                       &draft->gcs,
                       &draft->frees,
                       &draft->censuses,
                       &draft->counters,
                       &draft->buckets,
                       &draft->sites,
                       &draft->meta,
                       &draft->notes,
                       &draft->losses,
                       &draft->places,
                       &draft->samples,
                       &draft->outside,
                       &draft->lines,
                       &draft->left_out,
                       &draft->foreign_processes,
                       &draft->model_functions,
                       &draft->increments,
                       &draft->instances,
                       &draft->instance_waits,
                       &draft->stalls,
                       &draft->tiers};
    for (size_t i = 0; i < G_N_ELEMENTS(sets); i++)
        rows_clear(sets[i]);
    g_clear_pointer(&draft->thread_names, g_ptr_array_unref);
    machine_names_clear(&draft->machine_names);
    tree_clear(&draft->tree);
}

const char *draft_intern(draft_profile *draft, const char *text) {
    return g_string_chunk_insert_const(draft->profile->texts, text);
}

const char *draft_text(draft_profile *draft, vms__span bytes, size_t limit) {
    size_t size = MIN((size_t)(bytes.end - bytes.at), limit);
    g_autofree char *text = g_malloc(2 * size + 1);
    /* Recorders of format 1 did not mask secrets, so the reader does. */
    text[size ? vms__mask_name((const char *)bytes.at, size, text, MIN(2 * size, limit)) : 0] =
        '\0';
    return draft_intern(draft, text);
}

uint32_t draft_function_id(draft_profile *draft, draft_function function) {
    function.in_model = function.activity = MODEL_NONE;
    return rows_index(&draft->functions, rows_add(&draft->functions, &function));
}

uint32_t draft_phase_id(draft_profile *draft, const char *name) {
    return draft_function_id(
        draft, (draft_function){.name = draft_intern(draft, name), .kind = VMS_KIND_PHASE});
}

model_function draft_describe_function(const draft_profile *draft, uint32_t function) {
    const draft_function *from = draft_function_at(draft, function);
    return (model_function){.name = from->name,
                            .label = from->name,
                            .file = from->file,
                            .path = from->path,
                            .line = from->line,
                            .kind = from->kind,
                            .library = from->library,
                            .is_machine = from->is_machine,
                            .estimated = from->estimated};
}

uint32_t draft_keep_function(draft_profile *draft, uint32_t function) {
    if (function == MODEL_NONE)
        return MODEL_NONE;
    draft_function *from = draft_function_at(draft, function);
    if (from->in_model == MODEL_NONE) {
        from->in_model = draft->model_functions.count;
        model_function kept = draft_describe_function(draft, function);
        rows_put(&draft->model_functions, &kept);
    }
    return from->in_model;
}

void draft_add_loss(draft_profile *draft, const char *what, uint64_t count) {
    if (!count)
        return;
    model_loss *loss = rows_add(&draft->losses, &(model_loss){.what = draft_intern(draft, what)});
    loss->count += count;
}
