/* Shows the costliest call paths. Branches are opened best first, so the work follows the number
 * of rows and not the size of the tree. */
#include <stdlib.h>
#include <string.h>

#include "analyze/thread_groups.h"
#include "cli/views/cells.h"
#include "cli/views/flat.h"

/* A shallow tree is indented by two. Past the widest indent, rows start again with their depth. */
enum { SHALLOW = 10, WIDEST_INDENT = 25 };

/* A frame with more than this part of its cost in itself keeps its own row. */
enum { HOT_FRAME_PART = 5 };

/* One row. It stands for the nodes of one function in like threads and at each level of direct
 * recursion, and for the run of library frames that follows them. */
typedef struct branch {
    struct branch *parent;
    GArray *nodes;       /* Ids. Those that direct recursion adds follow when it is opened. */
    GPtrArray *children; /* The children that are shown. */
    uint32_t function;
    uint32_t depth;
    uint32_t recursion; /* How many levels were folded into it. */
    uint32_t folded;    /* How many library frames were folded into it, down to `last_function`. */
    uint32_t last_function;
    uint64_t total;
    uint64_t self;
    uint64_t calls;
    uint64_t calls_inside;
} branch;

typedef struct pruning {
    const report *request;
    GPtrArray *all;
    GSequence *frontier; /* Branches whose parent is shown, best first. */
    uint32_t deepest;    /* The greatest depth of a branch that is shown. */
    bool has_folded;
} pruning;

static uint32_t first_node(const branch *self) { return g_array_index(self->nodes, uint32_t, 0); }

static void free_branch(void *pointer) {
    branch *self = pointer;
    g_array_unref(self->nodes);
    g_ptr_array_unref(self->children);
    g_free(self);
}

static branch *new_branch(pruning *state, branch *parent, uint32_t function) {
    branch *self = g_new(branch, 1);
    *self = (branch){.parent = parent,
                     .nodes = g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                     .children = g_ptr_array_new(),
                     .function = function,
                     .depth = parent ? parent->depth + 1 : 0};
    g_ptr_array_add(state->all, self);
    return self;
}

static void add_node(const report *request, branch *self, uint32_t node) {
    g_array_append_val(self->nodes, node);
    self->total += report_metric(request)->node_total[node];
    self->calls_inside += request->profile->metrics[METRIC_CALLS].node_total[node];
}

static int larger_first(uint64_t a, uint64_t b) { return (a < b) - (a > b); }

static int best_first(const void *left, const void *right, void *unused G_GNUC_UNUSED) {
    const branch *a = left, *b = right;
    int order = larger_first(a->total, b->total);
    order = order ? order : larger_first(a->calls_inside, b->calls_inside);
    return order ? order : larger_first(first_node(b), first_node(a));
}

static branch *callee_of(pruning *state, GHashTable *callees, branch *parent, uint32_t function) {
    branch *callee = g_hash_table_lookup(callees, GUINT_TO_POINTER(function));
    if (!callee)
        g_hash_table_insert(callees, GUINT_TO_POINTER(function),
                            callee = new_branch(state, parent, function));
    return callee;
}

/* Adds the figures of `tip` to `row`. Its callees are the branches that this makes. */
static void read_nodes(pruning *state, branch *row, branch *tip) {
    const report *request = state->request;
    const model_node *nodes = request->profile->nodes;
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    for (guint i = 0, level_end = tip->nodes->len; i < tip->nodes->len; i++) {
        if (i == level_end) {
            tip->recursion++;
            level_end = tip->nodes->len;
        }
        uint32_t node = g_array_index(tip->nodes, uint32_t, i);
        row->self += report_metric(request)->node_self[node];
        tip->calls += request->profile->metrics[METRIC_CALLS].node_self[node];
        for (uint32_t child = nodes[node].first_child; child != MODEL_NONE;
             child = nodes[child].next_sibling) {
            uint32_t function = nodes[child].function;
            if (function == tip->function && !request->unfold)
                g_array_append_val(tip->nodes, child);
            else if (function != MODEL_FN_PROFILER)
                add_node(request, callee_of(state, callees, row, function), child);
        }
    }
}

/* A library frame joins its library caller's row if it takes most of the cost and passes it on. */
static bool continues_run(const report *request, const branch *row, const branch *tip,
                          const branch *callee) {
    const model_function *functions = request->profile->functions;
    if (request->unfold || !functions[row->function].library ||
        !functions[callee->function].library || callee->total <= row->total / 2 ||
        callee->total <= tip->total / 3 * 2)
        return false;
    uint64_t self = 0;
    for (guint i = 0; i < callee->nodes->len; i++)
        self += report_metric(request)->node_self[g_array_index(callee->nodes, uint32_t, i)];
    return self <= callee->total / HOT_FRAME_PART;
}

/* Finds the children of a row. Calls that branch off from any of its folded frames become children
 * of the row itself. */
static void open_branch(pruning *state, branch *row) {
    const report *request = state->request;
    g_autoptr(GHashTable) children = g_hash_table_new(NULL, NULL);
    for (branch *tip = row, *next; tip; tip = next) {
        guint first_callee = state->all->len;
        read_nodes(state, row, tip);
        row->last_function = tip->function;
        next = NULL;
        for (guint i = first_callee; i < state->all->len; i++) {
            branch *callee = state->all->pdata[i];
            branch *known = g_hash_table_lookup(children, GUINT_TO_POINTER(callee->function));
            if (continues_run(request, row, tip, callee))
                next = callee;
            else if (!known)
                g_hash_table_insert(children, GUINT_TO_POINTER(callee->function), callee);
            else
                for (guint n = 0; n < callee->nodes->len; n++)
                    add_node(request, known, g_array_index(callee->nodes, uint32_t, n));
        }
        row->folded += next != NULL;
    }
    GHashTableIter each;
    g_hash_table_iter_init(&each, children);
    for (void *child; g_hash_table_iter_next(&each, NULL, &child);)
        g_sequence_insert_sorted(state->frontier, child, best_first, NULL);
}

static void add_threads(pruning *state, branch *top) {
    const report *request = state->request;
    const model *profile = request->profile;
    g_autofree uint32_t *groups = request->per_thread ? NULL : thread_groups_of(profile);
    g_autofree branch **rows = g_new0(branch *, profile->thread_count + 1);
    for (uint32_t i = 0; i < profile->thread_count; i++) {
        uint32_t root = profile->threads[i].root;
        uint64_t total = thread_total(profile, request->metric, root);
        if (!total && !profile->metrics[METRIC_CALLS].node_total[root])
            continue;
        branch **row = &rows[groups ? groups[i] : i];
        *row = *row ? *row : new_branch(state, top, MODEL_FN_THREAD);
        add_node(request, *row, root);
        (*row)->total -= report_metric(request)->node_total[root] - total;
    }
    for (uint32_t i = 0; i < profile->thread_count; i++)
        if (rows[i])
            g_sequence_insert_sorted(state->frontier, rows[i], best_first, NULL);
}

/* Returns a branch whose children are the threads. */
static branch *prune(pruning *state) {
    const report *request = state->request;
    branch *top = new_branch(state, NULL, MODEL_NONE);
    add_threads(state, top);
    size_t room = request->limit ? request->limit : SIZE_MAX;
    for (; room && !g_sequence_is_empty(state->frontier); room--) {
        GSequenceIter *first = g_sequence_get_begin_iter(state->frontier);
        branch *best = g_sequence_get(first);
        g_sequence_remove(first);
        g_ptr_array_add(best->parent->children, best);
        state->deepest = MAX(state->deepest, best->depth);
        open_branch(state, best);
        state->has_folded |= best->folded > 0;
    }
    return top;
}

static int sibling_order(const void *left, const void *right, void *context) {
    const report *request = context;
    const branch *a = *(branch *const *)left, *b = *(branch *const *)right;
    const model_function *functions = request->profile->functions;
    if (g_str_has_prefix(request->sort, "self"))
        return larger_first(a->self, b->self);
    if (strcmp(request->sort, "calls") == 0)
        return larger_first(a->calls, b->calls);
    if (strcmp(request->sort, "function") == 0)
        return strcmp(functions[a->function].name, functions[b->function].name);
    return 0;
}

static char *phrase_threads(const model *profile, const GArray *roots) {
    uint32_t first = profile->nodes[g_array_index(roots, uint32_t, 0)].thread;
    if (roots->len == 1)
        return phrase_thread(profile, first);
    const model_thread *last = &profile->threads[first];
    uint32_t processes = 1;
    bool are_namesakes = true;
    for (guint i = 1; i < roots->len; i++) {
        const model_thread *next =
            &profile->threads[profile->nodes[g_array_index(roots, uint32_t, i)].thread];
        processes += next->process != last->process;
        are_namesakes &= g_str_equal(next->name, last->name);
        last = next;
    }
    g_autofree char *name = are_namesakes ? g_strdup(last->name) : thread_group_name(last->name);
    GString *phrase = g_string_new(NULL);
    g_string_printf(phrase, "%u threads%s%s", roots->len, *name ? " " : "", name);
    if (processes > 1)
        g_string_append_printf(phrase, " of %u processes", processes);
    return g_string_free(phrase, FALSE);
}

static char *label_of(const model *profile, const branch *self, uint32_t indent) {
    GString *label = g_string_new(NULL);
    uint32_t level = self->depth - 1;
    if (level >= WIDEST_INDENT)
        g_string_printf(label, "[%u] ", level);
    g_string_append_printf(label, "%*s", (int)(level % WIDEST_INDENT * indent), "");
    if (level == 0) {
        g_autofree char *thread = phrase_threads(profile, self->nodes);
        return g_string_free(g_string_append(label, thread), FALSE);
    }
    g_autofree char *place = phrase_short_place(profile, self->function, 0);
    g_string_append(label, profile->functions[self->function].label);
    if (self->recursion)
        g_string_append_printf(label, " (%u deep)", self->recursion + 1);
    if (self->folded)
        g_string_append_printf(label, " (+%u to %s)", self->folded,
                               profile->functions[self->last_function].label);
    else if (*place)
        g_string_append_printf(label, "  %s", place);
    return g_string_free(label, FALSE);
}

static void add_row(const report *request, text_table *table, const branch *self, uint32_t indent) {
    cells_cost(table, request, self->function, self->total);
    cells_cost(table, request, self->function, self->self);
    if (self->function == MODEL_FN_THREAD)
        table_blank(table);
    else
        cell_measured(table, request->profile, self->function, METRIC_CALLS, self->calls);
    g_autofree char *label = label_of(request->profile, self, indent);
    table_text(table, label);
    table_style(table, self->function == MODEL_FN_THREAD ? STYLE_BOLD : STYLE_PLAIN);
}

static int print(const report *request) {
    static const char *const orders[] = {"total", "total%",   "self", "self%",
                                         "calls", "function", NULL};
    if (request->sort && !g_strv_contains(orders, request->sort))
        return cli_usage_error("cannot sort by '%s'; this view has: total, self, calls, function",
                               request->sort);
    g_autoptr(GPtrArray) all = g_ptr_array_new_with_free_func(free_branch);
    g_autoptr(GSequence) frontier = g_sequence_new(NULL);
    pruning state = {.request = request, .all = all, .frontier = frontier};
    branch *top = prune(&state);

    g_autoptr(text_table) table = table_new();
    columns_cost(table, request, "total", 0);
    columns_cost(table, request, "self", COLUMN_OPTIONAL);
    table_column(table, "calls", COLUMN_COUNT, COLUMN_IF_KNOWN);
    table_column(table, "function", COLUMN_TEXT, COLUMN_WIDE);
    g_autoptr(GPtrArray) stack = g_ptr_array_new();
    g_ptr_array_add(stack, top);
    while (stack->len) {
        branch *self = g_ptr_array_remove_index(stack, stack->len - 1);
        if (self != top)
            add_row(request, table, self, state.deepest > SHALLOW ? 1 : 2);
        if (request->sort)
            g_ptr_array_sort_with_data(self->children, sibling_order, (void *)request);
        for (guint i = self->children->len; i-- > 0;)
            g_ptr_array_add(stack, self->children->pdata[i]);
    }

    g_autofree char *caption = flat_caption(request);
    report_say(request, "%s", caption);
    table_print(table, request->out, 0);
    if (state.has_folded)
        report_hint(request, "(+N to NAME) stands for N more library frames; --unfold shows each.");
    if (!g_sequence_is_empty(frontier))
        report_hint(request, "Cheaper branches are left out; see --limit and --focus.");
    return EXIT_SUCCESS;
}

const view tree_view = {"tree", "The costliest call paths", print,
                        50,     .needs_metric = true,       .takes = TAKES_METRIC | TAKES_UNFOLD};
