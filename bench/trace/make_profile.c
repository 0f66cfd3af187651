/* make_profile NODES OUT [SEED]
 *
 * Writes a profile with calls, times and allocations, and exactly NODES nodes under its one thread.
 * Stacks are equally deep at every size, and there is a function for every 50 nodes. Another seed
 * gives the same tree with other figures. */
#include <glib.h>
#include <stdio.h>
#include <stdlib.h>
#include <vmscope/vmscope.h>

#include "format/encode.h"

enum { THREAD = 1, FIRST_FN = 16, FIRST_TYPE = 16, TYPES = 8, DEEPEST = 40, BATCH = 10000 };
enum { TICK_NS = 1000000, MEAN_TICKS = 2 };

typedef struct open_node {
    uint32_t node;
    uint32_t next_child_fn;
    uint32_t children;
} open_node;

typedef struct generator {
    vms__encoder out;
    GRand *shape;
    GRand *figures;
    uint32_t functions;
    open_node stack[DEEPEST + 1];
    uint32_t depth;
} generator;

static void write_process(vms__encoder *out, uint32_t nodes) {
    uint64_t features = VMS_RECORD_CALLS | VMS_RECORD_ALLOC;
    uint64_t ticks = (uint64_t)nodes * MEAN_TICKS;
    vms__encode_run(out, out->stream + 1, 0, "synthetic", 9);
    vms__chunk_begin(out, VMS__CHUNK_STREAM);
    vms__row_begin(out);
    VMS__NUMBERS(out, out->stream + 1, 1000, 1, 0, 0, 1, features, features, 0, 1000, 0, 0);
    vms__row_text(out, "Synthetic");
    vms__row_text(out, "synthetic");
    vms__row_end(out);
    vms__chunk_end(out, true);
    vms__chunk_begin(out, VMS__CHUNK_THREADS);
    vms__row_begin(out);
    VMS__NUMBERS(out, THREAD, 0, 1000, 0, 0);
    vms__row_text(out, "main");
    vms__row_end(out);
    vms__chunk_end(out, true);
    vms__chunk_begin(out, VMS__CHUNK_INTERVAL);
    VMS__ROW(out, 0, ticks * TICK_NS, ticks * TICK_NS, 0, 0, ticks, 0, 50001, 50001, 50001);
    vms__chunk_end(out, true);
}

static void write_names(vms__encoder *out, uint32_t functions) {
    char text[64];
    vms__chunk_begin(out, VMS__CHUNK_FUNCTIONS);
    for (uint32_t i = 0; i < functions; i++) {
        vms__row_begin(out);
        VMS__NUMBERS(out, FIRST_FN + i, VMS_KIND_SCRIPT, 1 + i % 20 * 10);
        snprintf(text, sizeof text, "function_%u", i);
        vms__row_text(out, text);
        snprintf(text, sizeof text, "src/module_%u.lua", i / 20);
        vms__row_text(out, text);
        vms__row_end(out);
        vms__chunk_split_if_large(out);
    }
    vms__chunk_end(out, true);
    vms__chunk_begin(out, VMS__CHUNK_LABELS);
    for (uint32_t i = 0; i < TYPES; i++) {
        vms__row_begin(out);
        VMS__NUMBERS(out, FIRST_TYPE + i);
        snprintf(text, sizeof text, "Type%u", i);
        vms__row_text(out, text);
        vms__row_end(out);
    }
    vms__chunk_end(out, true);
}

/* Siblings take consecutive functions, so that no two are merged. */
static void write_node(generator *made, uint32_t node) {
    while (made->depth && (g_rand_int_range(made->shape, 0, DEEPEST) < (int)made->depth ||
                           made->stack[made->depth].children == made->functions))
        made->depth--;
    open_node *parent = &made->stack[made->depth];
    parent->children++;
    VMS__ROW(&made->out, node - parent->node, FIRST_FN + parent->next_child_fn++ % made->functions,
             VMS_TIER_INTERP, 2);
    made->stack[++made->depth] = (open_node){node, g_rand_int(made->shape) % made->functions, 0};
}

static void begin_with_head(vms__encoder *out, vms__chunk_type type, uint64_t second) {
    vms__chunk_begin(out, type);
    VMS__ROW(out, THREAD, second);
}

static void write_batch(generator *made, uint32_t first, uint32_t count) {
    vms__encoder *out = &made->out;
    begin_with_head(out, VMS__CHUNK_NODES, first);
    for (uint32_t i = 0; i < count; i++)
        write_node(made, first + i);
    vms__chunk_end(out, true);

    begin_with_head(out, VMS__CHUNK_METRICS, 0);
    for (uint32_t i = 0; i < count; i++) {
        uint64_t ns = (uint64_t)g_rand_int_range(made->figures, 1, 2 * MEAN_TICKS) * TICK_NS;
        VMS__ROW(out, i ? 1 : first, g_rand_int_range(made->figures, 1, 1000), ns, ns);
    }
    vms__chunk_end(out, true);

    begin_with_head(out, VMS__CHUNK_DETAILS, 0);
    for (uint32_t i = 0; i < count; i += 10) {
        uint64_t objects = g_rand_int_range(made->figures, 1, 100);
        VMS__ROW(out, VMS__DETAIL_ALLOC, 2ULL * (i ? 10 : first), objects, 48 * objects, 0,
                 FIRST_TYPE + g_rand_int(made->figures) % TYPES);
    }
    vms__chunk_end(out, true);
}

int main(int argc, char **argv) {
    guint64 nodes = 0;
    guint64 seed = 0;
    if (argc < 3 || argc > 4 ||
        !g_ascii_string_to_unsigned(argv[1], 10, 1, 1 << 26, &nodes, NULL) ||
        (argc == 4 && !g_ascii_string_to_unsigned(argv[3], 10, 0, UINT32_MAX, &seed, NULL))) {
        fputs("usage: make_profile NODES OUT [SEED]\n", stderr);
        return 2;
    }
    g_autoptr(GRand) shape = g_rand_new_with_seed(0);
    g_autoptr(GRand) figures = g_rand_new_with_seed((guint32)seed);
    generator made = {.out = {.stream = 2 * seed + 2},
                      .shape = shape,
                      .figures = figures,
                      .functions = (uint32_t)nodes / 50 + 50};
    write_process(&made.out, (uint32_t)nodes);
    write_names(&made.out, made.functions);
    for (uint32_t first = 1; first <= nodes; first += BATCH)
        write_batch(&made, first, MIN(BATCH, (uint32_t)nodes + 1 - first));
    vms__chunk_begin(&made.out, VMS__CHUNK_END);
    VMS__ROW(&made.out, nodes * MEAN_TICKS * TICK_NS);
    vms__chunk_end(&made.out, true);

    g_autoptr(GError) error = NULL;
    if (!g_file_set_contents(argv[2], (char *)made.out.bytes, (gssize)made.out.size, &error))
        fprintf(stderr, "make_profile: %s\n", error->message);
    free(made.out.bytes);
    return error != NULL;
}
