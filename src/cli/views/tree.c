/* Shows the costliest call paths. Branches are opened best first, so the work follows the number
 * of rows and not the size of the tree. */
#include <stdlib.h>
#include <string.h>

#include "cli/views/cells.h"
#include "cli/views/flat.h"

/* A shallow tree is indented by two. Past the widest indent, rows start again with their depth. */
enum { SHALLOW = 10, WIDEST_INDENT = 25 };

/* One row. With recursion folded it stands for several nodes of one function. */
typedef struct branch {
    struct branch *parent;
    GArray *nodes;       /* Ids. Those that direct recursion adds follow when it is opened. */
    GPtrArray *children; /* Those that are shown. */
    uint32_t function;
    uint32_t depth;
    uint32_t recursion; /* How many levels were folded into it. */
    uint64_t total;
    uint64_t self;
    uint64_t calls;
    uint64_t calls_inside;
} branch;

typedef struct pruning {
    const report *request;
    GPtrArray *all;
    GSequence *frontier; /* Branches whose parent is shown, best first. */
    uint32_t deepest;    /* Of those that are shown. */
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

static void open_branch(pruning *state, branch *self) {
    const report *request = state->request;
    const model_node *nodes = request->profile->nodes;
    g_autoptr(GHashTable) callees = g_hash_table_new(NULL, NULL);
    guint first_callee = state->all->len;
    for (guint i = 0, level_end = self->nodes->len; i < self->nodes->len; i++) {
        if (i == level_end) {
            self->recursion++;
            level_end = self->nodes->len;
        }
        uint32_t node = g_array_index(self->nodes, uint32_t, i);
        self->self += report_metric(request)->node_self[node];
        self->calls += request->profile->metrics[METRIC_CALLS].node_self[node];
        for (uint32_t child = nodes[node].first_child; child != MODEL_NONE;
             child = nodes[child].next_sibling) {
            uint32_t function = nodes[child].function;
            if (function == self->function && !request->unfold) {
                g_array_append_val(self->nodes, child);
            } else if (function != MODEL_FN_PROFILER) {
                branch *callee = g_hash_table_lookup(callees, GUINT_TO_POINTER(function));
                if (!callee)
                    g_hash_table_insert(callees, GUINT_TO_POINTER(function),
                                        callee = new_branch(state, self, function));
                add_node(request, callee, child);
            }
        }
    }
    for (guint i = first_callee; i < state->all->len; i++)
        g_sequence_insert_sorted(state->frontier, state->all->pdata[i], best_first, NULL);
}

/* Returns a branch whose children are the threads. */
static branch *prune(pruning *state) {
    const report *request = state->request;
    branch *top = new_branch(state, NULL, MODEL_NONE);
    for (uint32_t i = 0; i < request->profile->thread_count; i++) {
        uint32_t root = request->profile->threads[i].root;
        if (root == MODEL_NONE)
            continue;
        branch *thread = new_branch(state, top, MODEL_FN_THREAD);
        add_node(request, thread, root);
        thread->total = thread_total(request->profile, request->metric, root);
        g_sequence_insert_sorted(state->frontier, thread, best_first, NULL);
    }
    size_t room = request->limit ? request->limit : SIZE_MAX;
    for (; room && !g_sequence_is_empty(state->frontier); room--) {
        GSequenceIter *first = g_sequence_get_begin_iter(state->frontier);
        branch *best = g_sequence_get(first);
        g_sequence_remove(first);
        g_ptr_array_add(best->parent->children, best);
        state->deepest = MAX(state->deepest, best->depth);
        open_branch(state, best);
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

static char *label_of(const model *profile, const branch *self, uint32_t indent) {
    GString *label = g_string_new(NULL);
    uint32_t level = self->depth - 1;
    if (level >= WIDEST_INDENT)
        g_string_printf(label, "[%u] ", level);
    g_string_append_printf(label, "%*s", (int)(level % WIDEST_INDENT * indent), "");
    if (level == 0) {
        g_autofree char *thread = phrase_thread(profile, profile->nodes[first_node(self)].thread);
        return g_string_free(g_string_append(label, thread), FALSE);
    }
    g_autofree char *place = phrase_short_place(profile, self->function, 0);
    g_string_append(label, profile->functions[self->function].name);
    if (self->recursion)
        g_string_append_printf(label, " (%u deep)", self->recursion + 1);
    if (*place)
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
    if (!g_sequence_is_empty(frontier))
        report_hint(request, "Cheaper branches are left out; see --limit and --focus.");
    return EXIT_SUCCESS;
}

const view tree_view = {"tree", "The costliest call paths", print,
                        50,     .needs_metric = true,       .takes = TAKES_METRIC | TAKES_UNFOLD};
