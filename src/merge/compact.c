#include "merge/compact.h"

#include <string.h>

#include "read/limits.h"

void row_end_with(vms__encoder *out, vms__span fields) {
    vms__chunk_raw(out, fields.at, (size_t)(fields.end - fields.at));
    if (fields.at != fields.end)
        out->row_kept = out->end;
    vms__row_end(out);
}

static void copy_row(vms__encoder *out, vms__span row) {
    vms__row_begin(out);
    row_end_with(out, row);
}

typedef struct compaction compaction;
typedef void compactor(vms__encoder *out, const file_stream *stream, const compaction *how,
                       stream_index *index);

/* For add_up_rows, a row is `keys` numbers, `sums` numbers, and then the rest of its key. */
struct compaction {
    compactor *compact;
    vms__chunk_type type;
    bool has_head;
    int keys;
    int sums;
};

static void join_rows(vms__encoder *out, const file_stream *stream, const compaction *how,
                      G_GNUC_UNUSED stream_index *index) {
    vms__chunk_begin(out, how->type);
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    for (vms__span payload = chunk->payload, row;
         chunk->header.type == how->type && vms__take_row(&payload, &row);) {
        vms__chunk_split_if_large(out);
        copy_row(out, row);
    }
    vms__chunk_end(out, false);
}

enum { MOST_KEYS = 3, MOST_SUMS = 2 };

typedef struct summed_row {
    vms__span head;
    vms__span rest;
    uint64_t keys[MOST_KEYS];
    uint64_t sums[MOST_SUMS];
} summed_row;

static int order_of_spans(vms__span a, vms__span b) {
    int order = order_of((uint64_t)(a.end - a.at), (uint64_t)(b.end - b.at));
    return order || !a.at || !b.at ? order : memcmp(a.at, b.at, (size_t)(a.end - a.at));
}

static int by_key(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    const summed_row *left = a, *right = b;
    int order = order_of_spans(left->head, right->head);
    for (int i = 0; i < MOST_KEYS && !order; i++)
        order = order_of(left->keys[i], right->keys[i]);
    return order ? order : order_of_spans(left->rest, right->rest);
}

static void add_row(GTree *rows, const compaction *how, vms__span head, vms__span row) {
    summed_row added = {.head = head};
    for (int i = 0; i < how->keys; i++)
        added.keys[i] = vms__take_number(&row);
    for (int i = 0; i < how->sums; i++)
        added.sums[i] = vms__take_number(&row);
    added.rest = row;
    summed_row *known = g_tree_lookup(rows, &added);
    if (!known) {
        known = g_memdup2(&added, sizeof added);
        g_tree_insert(rows, known, known);
        return;
    }
    for (int i = 0; i < MOST_SUMS; i++)
        known->sums[i] += added.sums[i];
}

static void write_sums(vms__encoder *out, GTree *rows, const compaction *how) {
    const summed_row *before = NULL;
    for (GTreeNode *node = g_tree_node_first(rows); node; node = g_tree_node_next(node)) {
        const summed_row *row = g_tree_node_key(node);
        if (!before || order_of_spans(before->head, row->head) != 0 || vms__chunk_is_large(out)) {
            if (before)
                vms__chunk_end(out, false);
            vms__chunk_begin(out, how->type);
            if (how->has_head)
                copy_row(out, row->head);
        }
        vms__row_begin(out);
        vms__row_numbers(out, row->keys, (size_t)how->keys);
        vms__row_numbers(out, row->sums, (size_t)how->sums);
        row_end_with(out, row->rest);
        before = row;
    }
    if (before)
        vms__chunk_end(out, false);
}

static void add_up_rows(vms__encoder *out, const file_stream *stream, const compaction *how,
                        stream_index *index) {
    g_autoptr(GTree) rows = g_tree_new_full(by_key, NULL, g_free, NULL);
    uint64_t spent_before = index->spent;
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        if (chunk->header.type != how->type)
            continue;
        vms__span payload = chunk->payload, row;
        vms__span head = how->has_head ? vms__take_span(&payload) : (vms__span){0};
        while (limits_fit(index) && vms__take_row(&payload, &row)) {
            add_row(rows, how, head, row);
            index->spent = spent_before + (uint64_t)g_tree_nnodes(rows) * sizeof(summed_row);
        }
    }
    write_sums(out, rows, how);
    index->spent = spent_before;
}

static bool is_peak(const vms__chunk *chunk) {
    vms__span head = chunk_first_row(chunk);
    vms__take_number(&head);
    return chunk->header.type == VMS__CHUNK_CENSUS && vms__take_number(&head) == VMS__CENSUS_PEAK;
}

static void drop_old_peaks(vms__encoder *out, const file_stream *stream, const compaction *how,
                           G_GNUC_UNUSED stream_index *index) {
    vms__span last_peak = {0};
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (is_peak(chunk))
        last_peak = chunk_first_row(chunk);
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks) {
        if (chunk->header.type != how->type ||
            (is_peak(chunk) && order_of_spans(chunk_first_row(chunk), last_peak) != 0))
            continue;
        vms__chunk_begin(out, how->type);
        vms__chunk_raw(out, chunk->payload.at, chunk->header.length);
        vms__chunk_end(out, true);
    }
}

typedef struct slot_state {
    uint64_t slot;
    vms__span row; /* Both ends are NULL once the site's last state has been counted. */
} slot_state;

static void drop_old_states(vms__encoder *out, const file_stream *stream, const compaction *how,
                            stream_index *index) {
    g_auto(row_set) slots = KEYED_ROWS(slot_state, slot, &index->spent);
    vms__chunk_begin(out, how->type);
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    for (vms__span payload = chunk->payload, row;
         chunk->header.type == how->type && limits_fit(index) && vms__take_row(&payload, &row);) {
        vms__span fields = row;
        slot_state *state = rows_add(&slots, &(slot_state){.slot = vms__take_number(&fields)});
        uint32_t flags = take_small(&fields);
        if (flags & (VMS__SITE_FINAL | VMS__SITE_BASELINE)) {
            vms__chunk_split_if_large(out);
            copy_row(out, row);
        }
        if (!(flags & VMS__SITE_BASELINE))
            state->row = flags & VMS__SITE_FINAL ? (vms__span){0} : row;
    }
    ROWS_EACH(const slot_state, state, &slots)
    if (state->row.at) {
        vms__chunk_split_if_large(out);
        copy_row(out, state->row);
    }
    vms__chunk_end(out, false);
}

static const compaction compactions[] = {
    {.type = VMS__CHUNK_FUNCTIONS, .compact = join_rows},
    {.type = VMS__CHUNK_LABELS, .compact = join_rows},
    {.type = VMS__CHUNK_THREADS, .compact = join_rows},
    {.type = VMS__CHUNK_INTERVAL, .compact = join_rows},
    {.type = VMS__CHUNK_COLLECTIONS, .compact = join_rows},
    {.type = VMS__CHUNK_CLOCK, .compact = join_rows},
    {.type = VMS__CHUNK_FREES, .compact = add_up_rows, .keys = 3, .sums = 2},
    {.type = VMS__CHUNK_COUNTERS, .compact = add_up_rows, .sums = 1},
    {.type = VMS__CHUNK_LOSSES, .compact = add_up_rows, .sums = 1},
    {.type = VMS__CHUNK_HISTOGRAMS, .compact = add_up_rows, .has_head = true, .keys = 1, .sums = 1},
    {.type = VMS__CHUNK_CENSUS, .compact = drop_old_peaks},
    {.type = VMS__CHUNK_SITES, .compact = drop_old_states}};

bool compact_replaces(vms__chunk_type type) {
    for (size_t i = 0; i < G_N_ELEMENTS(compactions); i++)
        if (compactions[i].type == type)
            return true;
    return type == VMS__CHUNK_METRICS || type == VMS__CHUNK_DETAILS;
}

void compact_stream(vms__encoder *out, const file_stream *stream, stream_index *index) {
    for (size_t i = 0; i < G_N_ELEMENTS(compactions); i++)
        compactions[i].compact(out, stream, &compactions[i], index);
    compact_figures(out, stream, index);
}
