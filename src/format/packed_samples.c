#include "format/packed_samples.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/map.h>

#include "format/bits.h"

/* How many low bits each kind of number always has. */
enum { FLAG_BITS = 0, SITE_BITS = 4, ID_BITS = 7, WEIGHT_BITS = 1, TIME_BITS = 18, COUNT_BITS = 1 };

/* The distinct sites, or weights, of a chunk so far. Each is known by the first row that had it. */
typedef struct row_dictionary {
    size_t offset, size; /* Of that part of a row. */
    uint32_t *first_rows;
    uint32_t count;
    vms_map numbers; /* By a hash, when writing. */
} row_dictionary;

static void *part_of_row(const row_dictionary *known, const vms__sample_row *row) {
    return (char *)row + known->offset;
}

static uint64_t number_in(row_dictionary *known, const vms__sample_row *rows,
                          const vms__sample_row *row) {
    const uint64_t *words = part_of_row(known, row);
    uint64_t hash = 0;
    for (size_t i = 0; i < known->size / sizeof *words; i++)
        hash = (hash ^ hash >> 32 ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    uint64_t number = vms_map_get(&known->numbers, 1, (uintptr_t)hash);
    if (number &&
        !memcmp(words, part_of_row(known, &rows[known->first_rows[number - 1]]), known->size))
        return number;
    vms_map_put(&known->numbers, 1, (uintptr_t)hash, known->count + 1);
    return 0;
}

/* True if an earlier row has this part of row `index`, which `row` then has too. */
static bool code_repeat(vms__bit_coder *coder, row_dictionary *known, const vms__sample_row *rows,
                        uint32_t index, vms__sample_row *row, unsigned low) {
    uint64_t number = vms__code_number(coder, coder->out ? number_in(known, rows, row) : 0, low);
    coder->is_broken |= number > known->count;
    if (!number || coder->is_broken) {
        known->first_rows[known->count++] = index;
        return false;
    }
    memcpy(part_of_row(known, row), part_of_row(known, &rows[known->first_rows[number - 1]]),
           known->size);
    return true;
}

static void code_site(vms__bit_coder *coder, struct vms__sample_site *site,
                      const struct vms__sample_site *before) {
    site->node = vms__code_step(coder, site->node, before->node, ID_BITS);
    site->place = vms__code_step(coder, site->place, before->place, ID_BITS);
    site->state = vms__code_step(coder, site->state, before->state, FLAG_BITS);
    site->tier = vms__code_step(coder, site->tier, before->tier, FLAG_BITS);
    site->phase = vms__code_number(coder, site->phase, FLAG_BITS);
    site->holder = vms__code_number(coder, site->holder, FLAG_BITS);
    site->library = vms__code_number(coder, site->library, FLAG_BITS);
}

static void code_times(vms__bit_coder *coder, vms__sample_row *row, const vms__sample_row *before) {
    uint64_t steps = row->off_cpu_ns / VMS__OFF_CPU_STEP_NS;
    uint64_t rest = row->off_cpu_ns % VMS__OFF_CPU_STEP_NS;
    steps = vms__code_number(coder, steps, FLAG_BITS);
    row->off_cpu_ns = steps * VMS__OFF_CPU_STEP_NS + vms__code_number(coder, rest, FLAG_BITS);
    uint64_t wall_ms =
        (row->weight.cpu_ns + row->off_cpu_ns + VMS__SAMPLE_MOMENT_NS / 2) / VMS__SAMPLE_MOMENT_NS;
    row->end_ms = vms__code_step(coder, row->end_ms, before->end_ms + wall_ms, FLAG_BITS);
}

/* A thread goes in and out of regions, whose serial numbers rise. */
static void code_instances(vms__bit_coder *coder, vms__sample_row *row, uint64_t *latest) {
    bool goes_on = true;
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++) {
        uint64_t later = 0;
        for (size_t j = i; j < VMS__SAMPLE_INSTANCES; j++)
            later |= row->instances[j];
        goes_on = goes_on && vms__code_bit(coder, later);
        if (goes_on)
            latest[i] = row->instances[i] =
                vms__code_step(coder, row->instances[i], latest[i], COUNT_BITS);
    }
}

/* `read` is `rows` when reading, and else NULL. Gives the number of sound rows. */
static uint32_t code_rows(vms__bit_coder *coder, const vms__sample_row *rows, vms__sample_row *read,
                          uint32_t count) {
    uint32_t *first_rows = malloc(2 * sizeof *first_rows * count), index = 0;
    if (!first_rows)
        return 0;
    row_dictionary sites = {offsetof(vms__sample_row, site), sizeof rows->site, first_rows,
                            .count = 0};
    row_dictionary weights = {offsetof(vms__sample_row, weight), sizeof rows->weight,
                              first_rows + count, .count = 0};
    uint64_t latest[VMS__SAMPLE_INSTANCES] = {0};
    for (vms__sample_row before = {0}; index < count; index++) {
        vms__sample_row row = read ? (vms__sample_row){0} : rows[index];
        if (!code_repeat(coder, &sites, rows, index, &row, SITE_BITS))
            code_site(coder, &row.site, &before.site);
        if (!code_repeat(coder, &weights, rows, index, &row, WEIGHT_BITS)) {
            row.weight.cpu_ns = vms__code_number(coder, row.weight.cpu_ns, TIME_BITS);
            row.weight.count = vms__code_number(coder, row.weight.count, COUNT_BITS);
        }
        code_times(coder, &row, &before);
        code_instances(coder, &row, latest);
        if (coder->is_broken)
            break;
        if (read)
            read[index] = row;
        before = row;
    }
    vms_map_clear(&sites.numbers);
    vms_map_clear(&weights.numbers);
    free(first_rows);
    return index;
}

void vms__samples_pack(vms__encoder *encoder, uint64_t thread, const vms__sample_row *rows,
                       size_t count) {
    vms__chunk_begin(encoder, VMS__CHUNK_SAMPLES);
    VMS__ROW(encoder, thread, count);
    vms__bit_coder coder = {.out = encoder};
    if (code_rows(&coder, rows, NULL, (uint32_t)count) != count)
        encoder->failed = true;
    vms__code_end(&coder);
    vms__chunk_end(encoder, true);
}

void vms__sample_row_put(vms__encoder *encoder, const vms__sample_row *row,
                         const vms__sample_row *before) {
    const struct vms__sample_site *site = &row->site;
    VMS__NUMBERS(encoder, vms__zigzag(row->end_ms - before->end_ms),
                 vms__zigzag(site->node - before->site.node),
                 vms__zigzag(site->place - before->site.place),
                 vms__zigzag(row->weight.cpu_ns - before->weight.cpu_ns), row->off_cpu_ns,
                 vms__zigzag(row->weight.count - before->weight.count), site->state, site->tier,
                 site->phase, site->holder);
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++)
        VMS__NUMBERS(encoder, vms__zigzag(row->instances[i] - before->instances[i]));
    VMS__NUMBERS(encoder, site->library);
}

vms__span vms__samples_plain(vms__span payload, void **storage) {
    vms__span head = vms__take_span(&payload);
    vms__take_number(&head);
    uint64_t count = vms__take_number(&head);
    *storage = NULL;
    if (!count)
        return payload;
    /* A row takes more than a byte, which bounds the work that a false count can cause. */
    bool is_sane = count <= VMS__MOST_PACKED_ROWS && count <= (size_t)(payload.end - payload.at);
    vms__sample_row *rows = is_sane ? malloc(count * sizeof *rows) : NULL;
    count = rows ? code_rows(&(vms__bit_coder){.in = payload}, rows, rows, (uint32_t)count) : 0;
    vms__encoder plain = {0};
    for (size_t i = 0; i < count; i++) {
        vms__row_begin(&plain);
        vms__sample_row_put(&plain, &rows[i], i ? &rows[i - 1] : &(vms__sample_row){0});
        vms__row_end(&plain);
    }
    free(rows);
    *storage = plain.bytes;
    return plain.bytes && !plain.failed ? (vms__span){plain.bytes, plain.bytes + plain.end}
                                        : (vms__span){payload.end, payload.end};
}
