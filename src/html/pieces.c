/* Keeps the number of pieces small. Time is cut into cells, and pieces with the same owner and
 * state that lie within one cell are joined. A piece that crosses the edge of a cell keeps its own
 * stretch. So a choice of whole cells gives the same figures as --from and --to, however large the
 * cells are. */
#include "html/pieces.h"

#include "html/page.h"

enum { FINEST_CELL_NS = 10000000, MOST_PIECES = 400000, FEWEST_CELLS = 20 };

static uint32_t state_of(model_increment_kind kind) {
    switch (kind) {
    case INCREMENT_TIME:
    case INCREMENT_SAMPLES:
    case INCREMENT_DURATION:
        return MODEL_STATE_UNKNOWN;
    case INCREMENT_LOCK:
        return VMS_STATE_LOCK;
    case INCREMENT_AWAIT:
        return VMS_STATE_AWAIT;
    default:
        return VMS_STATE_RUNNING;
    }
}

piece piece_of_increment(const model_increment *increment) {
    return (piece){increment->start_ns, increment->end_ns, .state = state_of(increment->kind),
                   .holder = MODEL_NONE, increment->in_startup};
}

static void join_within_cells(row_set *pieces, uint64_t cell_ns) {
    row_set joined = KEYED_ROWS(piece, in_startup, NULL);
    ROWS_EACH(const piece, each, pieces) {
        piece key = {each->start_ns, each->end_ns,     each->owner, each->state,
                     each->holder,   each->in_startup, {0}};
        uint64_t cell_start_ns = key.start_ns - key.start_ns % cell_ns;
        if (key.end_ns - cell_start_ns <= cell_ns) {
            key.start_ns = cell_start_ns;
            key.end_ns = cell_start_ns + cell_ns;
        }
        piece *sums = rows_add(&joined, &key);
        for (int i = 0; i < PIECE_VALUES; i++)
            sums->values[i] += each->values[i];
    }
    rows_clear(pieces);
    *pieces = joined;
}

/* Each size of cell is a multiple of the one before. */
static uint64_t coarsen(row_set *pieces, uint64_t duration_ns) {
    uint64_t cell_ns = FINEST_CELL_NS;
    for (uint64_t factor = 2;; cell_ns *= factor, factor = 10 / factor) {
        join_within_cells(pieces, cell_ns);
        bool is_coarse = cell_ns * factor > duration_ns / FEWEST_CELLS;
        if (pieces->count <= (is_coarse ? 4 : 1) * MOST_PIECES || cell_ns > duration_ns / 5)
            return cell_ns;
    }
}

static int by_time(const void *left, const void *right, G_GNUC_UNUSED void *context) {
    const piece *a = left, *b = right;
    return a->start_ns != b->start_ns ? order_of(a->start_ns, b->start_ns)
                                      : order_of(a->end_ns, b->end_ns);
}

static void add_values(json_t *columns, const row_set *pieces, const char *name, int value) {
    uint64_t any = 0;
    ROWS_EACH(const piece, each, pieces)
    any |= each->values[value];
    if (!any)
        return;
    json_t *column = page_array(columns, name);
    ROWS_EACH(const piece, each, pieces)
    json_array_append_new(column, page_figure(each->values[value]));
}

static void add_stages(json_t *json, const row_set *pieces) {
    uint32_t any = 0;
    ROWS_EACH(const piece, each, pieces)
    any |= each->in_startup;
    if (!any)
        return;
    json_t *column = page_array(json, "startup");
    ROWS_EACH(const piece, each, pieces)
    json_array_append_new(column, page_figure(each->in_startup));
}

json_t *pieces_pack(const model *profile, row_set *pieces, const char *const *names) {
    uint64_t cell_ns = coarsen(pieces, profile->duration_ns);
    rows_sort(pieces, by_time);
    json_t *json = json_pack("{so}", "cellNs", page_figure(cell_ns));
    json_t *spans = page_array(json, "spans"), *owners = page_array(json, "owner");
    json_t *states = page_array(json, "state"), *holders = page_array(json, "holder");
    const piece *all = pieces->data;
    for (uint32_t i = 0; i < pieces->count; i++) {
        if (i + 1 == pieces->count || by_time(&all[i], &all[i + 1], NULL) != 0)
            json_array_append_new(spans, json_pack("[o o o]", page_figure(all[i].start_ns),
                                                   page_figure(all[i].end_ns), page_figure(i + 1)));
        json_array_append_new(owners, page_figure(all[i].owner));
        json_array_append_new(states, page_figure(all[i].state));
        json_array_append_new(holders, page_thread(profile, all[i].holder));
    }
    add_stages(json, pieces);
    json_t *columns = page_object(json, "values");
    for (int i = 0; names[i]; i++)
        add_values(columns, pieces, names[i], i);
    rows_clear(pieces);
    return json;
}
