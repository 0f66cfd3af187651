#include "format/packed_samples.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/map.h>

#include "format/bits.h"
#include "format/range_coder.h"

/* This bounds the work that a false count can cause. */
enum { MOST_ROWS_PER_BYTE = 2 };

typedef enum row_field {
    FIELD_SITE,
    FIELD_NODE,
    FIELD_PLACE,
    FIELD_STATE,
    FIELD_TIER,
    FIELD_PHASE,
    FIELD_HOLDER,
    FIELD_LIBRARY,
    FIELD_WEIGHT,
    FIELD_CPU,
    FIELD_SAMPLES,
    FIELD_STEPS,
    FIELD_REST,
    FIELD_END,
    FIELD_GOES_ON,
    FIELD_INSTANCE = FIELD_GOES_ON + VMS__SAMPLE_INSTANCES,
    FIELD_COUNT
} row_field;

/* In the form that is made of bits, how many low ones each field always has. */
static const uint8_t low_bits[FIELD_COUNT] = {
    [FIELD_SITE] = 4, [FIELD_NODE] = 7,    [FIELD_PLACE] = 7,   [FIELD_WEIGHT] = 1,
    [FIELD_CPU] = 18, [FIELD_SAMPLES] = 1, [FIELD_INSTANCE] = 1};

/* One function describes a row for both directions and both forms, so they cannot drift apart. The
 * form that is made of bits is only read. */
typedef struct row_coder {
    vms__bit_coder bits;
    vms__range_coder range;
    vms__number_model (*models)[2]; /* NULL for bits. A field's second model is for waits. */
    bool is_wait;                   /* The last site that was coded is not a running one. */
    bool is_broken;
} row_coder;

static uint64_t code_field(row_coder *coder, row_field field, uint64_t value) {
    if (coder->models)
        return vms__range_number(&coder->range, &coder->models[field][coder->is_wait], value);
    if (field >= FIELD_GOES_ON && field < FIELD_INSTANCE)
        return vms__code_bit(&coder->bits, value);
    return vms__code_number(&coder->bits, value, low_bits[field]);
}

static uint64_t code_step(row_coder *coder, row_field field, uint64_t value, uint64_t from) {
    return from + vms__unzigzag(code_field(coder, field, vms__zigzag(value - from)));
}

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
static bool code_repeat(row_coder *coder, row_dictionary *known, const vms__sample_row *rows,
                        uint32_t index, vms__sample_row *row, row_field field) {
    uint64_t number = code_field(coder, field, coder->range.out ? number_in(known, rows, row) : 0);
    coder->is_broken |= number > known->count;
    if (!number || coder->is_broken) {
        known->first_rows[known->count++] = index;
        return false;
    }
    memcpy(part_of_row(known, row), part_of_row(known, &rows[known->first_rows[number - 1]]),
           known->size);
    return true;
}

static void code_site(row_coder *coder, struct vms__sample_site *site,
                      const struct vms__sample_site *before) {
    site->node = code_step(coder, FIELD_NODE, site->node, before->node);
    site->place = code_step(coder, FIELD_PLACE, site->place, before->place);
    site->state = code_step(coder, FIELD_STATE, site->state, before->state);
    site->tier = code_step(coder, FIELD_TIER, site->tier, before->tier);
    site->phase = code_field(coder, FIELD_PHASE, site->phase);
    site->holder = code_field(coder, FIELD_HOLDER, site->holder);
    site->library = code_field(coder, FIELD_LIBRARY, site->library);
}

static void code_times(row_coder *coder, vms__sample_row *row, const vms__sample_row *before) {
    uint64_t steps = row->off_cpu_ns / VMS__OFF_CPU_STEP_NS;
    uint64_t rest = row->off_cpu_ns % VMS__OFF_CPU_STEP_NS;
    steps = code_field(coder, FIELD_STEPS, steps);
    row->off_cpu_ns = steps * VMS__OFF_CPU_STEP_NS + code_field(coder, FIELD_REST, rest);
    uint64_t wall_ms =
        (row->weight.cpu_ns + row->off_cpu_ns + VMS__SAMPLE_MOMENT_NS / 2) / VMS__SAMPLE_MOMENT_NS;
    row->end_ms = code_step(coder, FIELD_END, row->end_ms, before->end_ms + wall_ms);
}

/* A thread goes in and out of regions, whose serial numbers rise. */
static void code_instances(row_coder *coder, vms__sample_row *row, uint64_t *latest) {
    bool goes_on = true;
    for (size_t i = 0; i < VMS__SAMPLE_INSTANCES; i++) {
        uint64_t later = 0;
        for (size_t j = i; j < VMS__SAMPLE_INSTANCES; j++)
            later |= row->instances[j];
        goes_on = goes_on && code_field(coder, FIELD_GOES_ON + i, later != 0);
        if (goes_on)
            latest[i] = row->instances[i] =
                code_step(coder, FIELD_INSTANCE, row->instances[i], latest[i]);
    }
}

/* `read` is `rows` when reading, and else NULL. Gives the number of sound rows. */
static uint32_t code_rows(row_coder *coder, const vms__sample_row *rows, vms__sample_row *read,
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
        if (!code_repeat(coder, &sites, rows, index, &row, FIELD_SITE))
            code_site(coder, &row.site, &before.site);
        coder->is_wait = row.site.state;
        if (!code_repeat(coder, &weights, rows, index, &row, FIELD_WEIGHT)) {
            row.weight.cpu_ns = code_field(coder, FIELD_CPU, row.weight.cpu_ns);
            row.weight.count = code_field(coder, FIELD_SAMPLES, row.weight.count);
        }
        code_times(coder, &row, &before);
        code_instances(coder, &row, latest);
        if (coder->is_broken || coder->bits.is_broken || coder->range.is_broken)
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
    vms__encoder coded = {0};
    row_coder coder = {.range = vms__range_write(&coded),
                       .models = calloc(FIELD_COUNT, sizeof *coder.models)};
    bool is_coded = coder.models && code_rows(&coder, rows, NULL, (uint32_t)count) == count;
    vms__range_end(&coder.range);
    while (coded.end * MOST_ROWS_PER_BYTE < count && !coded.failed)
        vms__chunk_raw(&coded, "", 1);
    vms__chunk_begin(encoder, VMS__CHUNK_SAMPLES);
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, thread, 0, count);
    vms__row_bytes(encoder, coded.bytes, coded.end);
    vms__row_end(encoder);
    encoder->failed |= !is_coded || coded.failed;
    vms__chunk_end(encoder, true);
    free(coder.models);
    free(coded.bytes);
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
    uint64_t coded_count = vms__take_number(&head);
    *storage = NULL;
    if (!count && !coded_count)
        return payload;
    vms__span bytes = count ? payload : vms__take_span(&head);
    row_coder coder = {.bits.in = bytes};
    if (!count)
        coder = (row_coder){.range = vms__range_read(bytes),
                            .models = calloc(FIELD_COUNT, sizeof *coder.models)};
    bool is_sane = count || coder.models;
    count = count ? count : coded_count;
    is_sane &= count <= VMS__MOST_PACKED_ROWS &&
               count <= MOST_ROWS_PER_BYTE * (size_t)(bytes.end - bytes.at);
    vms__sample_row *rows = is_sane ? malloc(count * sizeof *rows) : NULL;
    count = rows ? code_rows(&coder, rows, rows, (uint32_t)count) : 0;
    free(coder.models);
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
