#include "format/packed_rows.h"

#include <stdlib.h>
#include <string.h>

#include "base/support.h"
#include "format/bits.h"

/* The first three are limits of the format. They also bound what a false chunk can cost. */
enum {
    MOST_COLUMNS = 24,
    MOST_ROWS = 4096,
    LARGEST_PLAIN = 1 << 20,
    FEWEST_ROWS = 4,
    SEARCHED_ROWS = 64
};

/* How many low bits each kind of number always has. */
enum { SMALL_BITS = 1, LENGTH_BITS = 4, BYTE_BITS = 7 };

/* What a number is told apart from: nothing, the row before, or an earlier column of its row. */
enum { FROM_ZERO, FROM_ABOVE, FROM_FIRST_COLUMN };

typedef struct column_plan {
    uint64_t reference;
    uint64_t base;  /* The least difference from that. */
    uint64_t width; /* 0 if every row has that difference, or else the low bits of N plus one. */
} column_plan;

/* The cell of a text holds its offset in `text_bytes`, above 32 bits of length. */
typedef struct row_grid {
    uint64_t *cells;
    size_t rows, columns;
    uint64_t texts;
    const uint8_t *text_bytes;
    column_plan plans[MOST_COLUMNS];
} row_grid;

static uint64_t *cell_at(const row_grid *grid, size_t row, size_t column) {
    return &grid->cells[row * grid->columns + column];
}

static bool holds_text(const row_grid *grid, size_t column) { return grid->texts >> column & 1; }

static const uint8_t *text_in(const row_grid *grid, uint64_t cell) {
    return grid->text_bytes + (cell >> 32);
}

static uint64_t reference_of(const row_grid *grid, size_t row, size_t column, uint64_t reference) {
    if (reference >= FROM_FIRST_COLUMN)
        return *cell_at(grid, row, reference - FROM_FIRST_COLUMN);
    return reference == FROM_ABOVE && row ? *cell_at(grid, row - 1, column) : 0;
}

static void code_plan(vms__bit_coder *coder, column_plan *plan) {
    plan->reference = vms__code_number(coder, plan->reference, 0);
    plan->base = vms__code_step(coder, plan->base, 0, 0);
    plan->width = vms__code_number(coder, plan->width, 0);
}

/* The first row has nothing above it, so its difference may be far from the others. */
static uint64_t code_cell(vms__bit_coder *coder, const row_grid *grid, size_t row, size_t column,
                          uint64_t value) {
    const column_plan *plan = &grid->plans[column];
    if (plan->reference == FROM_ABOVE && !row)
        return vms__code_number(coder, value, LENGTH_BITS);
    uint64_t least = reference_of(grid, row, column, plan->reference) + plan->base;
    return least +
           (plan->width ? vms__code_number(coder, value - least, (unsigned)plan->width - 1) : 0);
}

/* Gives about the number of bits that the column takes with this plan. */
static uint64_t fit_plan(const row_grid *grid, size_t column, column_plan *plan) {
    size_t first = plan->reference == FROM_ABOVE;
    int64_t least = INT64_MAX;
    for (size_t row = first; row < grid->rows; row++) {
        int64_t step = (int64_t)(*cell_at(grid, row, column) -
                                 reference_of(grid, row, column, plan->reference));
        least = step < least ? step : least;
    }
    plan->base = (uint64_t)least;
    uint32_t counts[65] = {0};
    unsigned widest = 0;
    for (size_t row = first; row < grid->rows; row++) {
        uint64_t rest = *cell_at(grid, row, column) -
                        reference_of(grid, row, column, plan->reference) - plan->base;
        unsigned width = rest ? 64 - (unsigned)__builtin_clzll(rest) : 0;
        counts[width]++;
        widest = width > widest ? width : widest;
    }
    uint64_t fewest_bits = widest ? UINT64_MAX : 0;
    for (unsigned low = 0; low < widest; low++) {
        uint64_t bits = 0;
        for (unsigned width = 0; width <= widest; width++)
            bits += (uint64_t)counts[width] * (width <= low ? low + 1 : 2 * width - low);
        if (bits < fewest_bits) {
            fewest_bits = bits;
            plan->width = low + 1;
        }
    }
    return fewest_bits;
}

static void choose_plan(row_grid *grid, size_t column) {
    uint64_t fewest_bits = UINT64_MAX;
    for (uint64_t reference = 0; fewest_bits && reference < FROM_FIRST_COLUMN + column;
         reference++) {
        size_t other = reference - FROM_FIRST_COLUMN;
        if (reference >= FROM_FIRST_COLUMN &&
            (holds_text(grid, other) ||
             (!grid->plans[other].width && grid->plans[other].reference != FROM_ABOVE)))
            continue;
        column_plan plan = {.reference = reference};
        uint64_t bits = fit_plan(grid, column, &plan);
        if (bits < fewest_bits) {
            fewest_bits = bits;
            grid->plans[column] = plan;
        }
    }
}

/* A text begins as one of the rows before does, which is `back` rows up, or 0 for none. */
typedef struct text_start {
    uint64_t back, shared, rest;
} text_start;

static void code_text_start(vms__bit_coder *coder, text_start *start) {
    start->back = vms__code_number(coder, start->back, SMALL_BITS);
    if (start->back)
        start->shared = vms__code_number(coder, start->shared, LENGTH_BITS);
    start->rest = vms__code_number(coder, start->rest, start->back ? 0 : LENGTH_BITS);
}

static void pack_text(vms__bit_coder *coder, const row_grid *grid, size_t row, size_t column) {
    enum { SHORTEST_SHARED = 3 };
    uint64_t cell = *cell_at(grid, row, column);
    const uint8_t *text = text_in(grid, cell);
    size_t size = (uint32_t)cell;
    text_start start = {0};
    for (size_t back = 1; back <= vms__min(row, SEARCHED_ROWS) && start.shared < size; back++) {
        uint64_t above = *cell_at(grid, row - back, column);
        size_t shared = 0, most = vms__min(size, (uint32_t)above);
        while (shared < most && text[shared] == text_in(grid, above)[shared])
            shared++;
        if (shared > start.shared && shared >= SHORTEST_SHARED)
            start = (text_start){back, shared, 0};
    }
    start.rest = size - start.shared;
    code_text_start(coder, &start);
    for (size_t at = start.shared; at < size; at++)
        vms__code_number(coder, text[at], BYTE_BITS);
}

/* Counts the rows and columns, and fills the cells if there are any. */
static void read_plain_rows(row_grid *grid, vms__span payload) {
    size_t count = 0;
    for (vms__span row; vms__take_row(&payload, &row); count++) {
        for (size_t column = 0; row.at != row.end && column <= MOST_COLUMNS; column++) {
            vms__span text = holds_text(grid, column) ? vms__take_span(&row) : (vms__span){0};
            uint64_t cell = text.at ? (uint64_t)(text.at - grid->text_bytes) << 32 |
                                          (uint64_t)(text.end - text.at)
                                    : vms__take_number(&row);
            if (grid->cells)
                *cell_at(grid, count, column) = cell;
            else
                grid->columns = vms__max(grid->columns, column + 1);
        }
    }
    grid->rows = count;
}

static void pack_grid(vms__encoder *out, row_grid *grid) {
    vms__bit_coder coder = {.out = out};
    for (size_t column = 0; column < grid->columns; column++) {
        if (holds_text(grid, column))
            continue;
        choose_plan(grid, column);
        code_plan(&coder, &grid->plans[column]);
    }
    for (size_t row = 0; row < grid->rows; row++) {
        /* This bit ties the work of reading a chunk to its size. */
        vms__code_bit(&coder, true);
        for (size_t column = 0; column < grid->columns; column++)
            if (holds_text(grid, column))
                pack_text(&coder, grid, row, column);
            else
                code_cell(&coder, grid, row, column, *cell_at(grid, row, column));
    }
    vms__code_end(&coder);
}

/* Leaves the payload of a packed chunk in `packed`. False if the open chunk does not lend itself.
 */
static bool pack_open_chunk(const vms__encoder *plain, uint32_t texts, vms__encoder *packed) {
    size_t start = plain->size + VMS__CHUNK_HEADER_SIZE;
    vms__span rows = {plain->bytes + plain->head_end, plain->bytes + plain->end};
    row_grid grid = {.texts = texts, .text_bytes = rows.at};
    read_plain_rows(&grid, rows);
    if (grid.rows < FEWEST_ROWS || grid.rows > MOST_ROWS || !grid.columns ||
        grid.columns > MOST_COLUMNS || plain->end - start > LARGEST_PLAIN ||
        !(grid.cells = calloc(grid.rows * grid.columns, sizeof *grid.cells)))
        return false;
    read_plain_rows(&grid, rows);
    vms__row_begin(packed);
    VMS__NUMBERS(packed, plain->type, grid.rows, grid.columns, texts);
    vms__row_bytes(packed, plain->bytes + start, plain->head_end - start);
    vms__row_end(packed);
    pack_grid(packed, &grid);
    free(grid.cells);
    return !packed->failed && packed->end < plain->end - start;
}

void vms__chunk_end_packed(vms__encoder *encoder, uint32_t texts) {
    vms__encoder packed = {0};
    if (!encoder->failed && pack_open_chunk(encoder, texts, &packed)) {
        vms__chunk_begin(encoder, VMS__CHUNK_PACKED);
        vms__chunk_raw(encoder, packed.bytes, packed.end);
    }
    vms__chunk_end(encoder, false);
    free(packed.bytes);
}

/* Adds the text to `store`, which holds those of the rows before, and gives its cell. */
static uint64_t unpack_text(vms__bit_coder *coder, const row_grid *grid, size_t row, size_t column,
                            vms__encoder *store) {
    text_start start = {0};
    code_text_start(coder, &start);
    uint64_t above = start.back && start.back <= row ? *cell_at(grid, row - start.back, column) : 0;
    size_t offset = store->end;
    coder->is_broken |= start.back > row || start.shared > (uint32_t)above ||
                        start.rest > LARGEST_PLAIN || offset > LARGEST_PLAIN;
    for (size_t at = 0; at < start.shared + start.rest && !coder->is_broken; at++) {
        uint8_t byte = at < start.shared ? store->bytes[(above >> 32) + at]
                                         : (uint8_t)vms__code_number(coder, 0, BYTE_BITS);
        vms__chunk_raw(store, &byte, 1);
        coder->is_broken |= store->failed;
    }
    return (uint64_t)offset << 32 | (store->end - offset);
}

static void unpack_grid(vms__bit_coder *coder, row_grid *grid, vms__encoder *out) {
    for (size_t column = 0; column < grid->columns; column++) {
        column_plan *plan = &grid->plans[column];
        if (!holds_text(grid, column))
            code_plan(coder, plan);
        coder->is_broken |= plan->reference >= FROM_FIRST_COLUMN + column || plan->width > 64;
    }
    vms__encoder store = {0};
    for (size_t row = 0; row < grid->rows && !coder->is_broken; row++) {
        coder->is_broken |= !vms__code_bit(coder, true);
        vms__row_begin(out);
        for (size_t column = 0; column < grid->columns && !coder->is_broken; column++) {
            uint64_t *cell = cell_at(grid, row, column);
            if (!holds_text(grid, column)) {
                *cell = code_cell(coder, grid, row, column, 0);
                VMS__NUMBERS(out, *cell);
                continue;
            }
            *cell = unpack_text(coder, grid, row, column, &store);
            size_t size = (uint32_t)*cell;
            vms__row_bytes(out, size ? store.bytes + (*cell >> 32) : NULL, size);
        }
        vms__row_end(out);
    }
    free(store.bytes);
}

bool vms__unpack(vms__span payload, vms__encoder *out) {
    vms__span head = vms__take_span(&payload);
    uint64_t type = vms__take_number(&head);
    row_grid grid = {.rows = vms__take_number(&head)};
    grid.columns = vms__take_number(&head);
    grid.texts = vms__take_number(&head);
    vms__span plain_head = vms__take_span(&head);
    if (type <= VMS__CHUNK_STREAM || type >= VMS__CHUNK_PACKED || !grid.rows || !grid.columns ||
        grid.rows > vms__min(MOST_ROWS, 8 * (size_t)(payload.end - payload.at)) ||
        grid.columns > MOST_COLUMNS ||
        !(grid.cells = calloc(grid.rows * grid.columns, sizeof *grid.cells)))
        return false;
    vms__bit_coder coder = {.in = payload};
    vms__chunk_begin(out, (vms__chunk_type)type);
    vms__chunk_raw(out, plain_head.at, (size_t)(plain_head.end - plain_head.at));
    unpack_grid(&coder, &grid, out);
    free(grid.cells);
    if (coder.is_broken || out->failed)
        return false;
    vms__chunk_end(out, true);
    return true;
}
