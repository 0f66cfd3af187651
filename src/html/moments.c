/* When, and in which state, each frame of the page's tree got its figures. */
#include <string.h>

#include "analyze/capped.h"
#include "html/page.h"
#include "html/pieces.h"

enum { WALL, CPU, RAW_WALL, RAW_CPU, CLOCKS, SAMPLES = CLOCKS };
static const model_metric_id clocks[CLOCKS] = {METRIC_WALL, METRIC_CPU, METRIC_RAW_WALL,
                                               METRIC_RAW_CPU};

enum { CALLS, ALLOCS, ALLOC_BYTES, LOCK_WAITS, LOCK_TIME, DEOPTS, AWAIT };

/* The time of a node that no sample holds, and how the updates of the file divide it. */
typedef struct untimed {
    uint64_t left[CLOCKS];
    /* By WALL and CPU: the weights of the updates that have yet to get their part of the time. */
    double weights[2];
} untimed;

static void put(const page *out, row_set *pieces, uint32_t frame, piece made) {
    uint64_t any = 0;
    for (int i = 0; i < PIECE_VALUES; i++)
        any |= made.values[i];
    made.owner = out->owners[frame];
    if (any && made.owner != MODEL_NONE)
        rows_put(pieces, &made);
}

static void put_samples(const page *out, row_set *pieces, untimed *nodes) {
    const model *profile = out->profile;
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        piece made = {sample->start_ns,
                      sample->end_ns,
                      0,
                      sample->state,
                      sample->holder,
                      sample->in_startup,
                      {sample->wall_ns, sample->cpu_ns, sample->raw_wall_ns, sample->raw_cpu_ns,
                       sample->count}};
        put(out, pieces, sample->frame, made);
        for (int clock = 0; clock < CLOCKS; clock++)
            nodes[profile->frames[sample->frame].node].left[clock] -= made.values[clock];
    }
}

static void put_untimed(const page *out, row_set *pieces, untimed *nodes) {
    const model *profile = out->profile;
    const model_increment *end = profile->increments + profile->increment_count;
    for (const model_increment *each = profile->increments; each < end; each++)
        if (each->kind == INCREMENT_TIME) {
            nodes[each->frame].weights[WALL] += (double)each->amount;
            nodes[each->frame].weights[CPU] += (double)each->count;
        }
    for (const model_increment *each = profile->increments; each < end; each++) {
        if (each->kind != INCREMENT_TIME && each->kind != INCREMENT_SAMPLES)
            continue;
        piece made = piece_of_increment(each);
        made.values[SAMPLES] = each->kind == INCREMENT_SAMPLES ? each->count : 0;
        if (each->kind == INCREMENT_TIME) {
            untimed *node = &nodes[each->frame];
            const double own[] = {[WALL] = (double)each->amount, [CPU] = (double)each->count};
            for (int clock = 0; clock < CLOCKS; clock++) {
                double part = own[clock % 2] / MAX(node->weights[clock % 2], 1);
                made.values[clock] =
                    MIN(node->left[clock], capped_integer((double)node->left[clock] * part));
                node->left[clock] -= made.values[clock];
            }
            node->weights[WALL] -= own[WALL];
            node->weights[CPU] -= own[CPU];
        }
        put(out, pieces, each->frame, made);
    }
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_process *process = model_process_of(profile, n);
        uint64_t start_ns = filter_clamp(&profile->filter, process->start_ns);
        piece made = {start_ns, start_ns + process->duration_ns, .state = MODEL_STATE_UNKNOWN,
                      .holder = MODEL_NONE, profile->nodes[n].in_startup};
        memcpy(made.values, nodes[n].left, sizeof nodes[n].left);
        put(out, pieces, n, made);
    }
}

static json_t *pack_times(const page *out) {
    const model *profile = out->profile;
    g_autofree untimed *nodes = g_new0(untimed, profile->node_count);
    for (int clock = 0; clock < CLOCKS; clock++)
        for (uint32_t n = 0; n < profile->node_count; n++)
            nodes[n].left[clock] = profile->metrics[clocks[clock]].node_self[n];
    row_set pieces = ROWS(piece, NULL);
    put_samples(out, &pieces, nodes);
    put_untimed(out, &pieces, nodes);
    return pieces_pack(profile, &pieces,
                       (const char *[]){"wall", "cpu", "raw-wall", "raw-cpu", "samples", NULL});
}

static json_t *pack_counts(const page *out) {
    const model *profile = out->profile;
    row_set pieces = ROWS(piece, NULL);
    for (uint32_t i = 0; i < profile->increment_count; i++) {
        const model_increment *each = &profile->increments[i];
        piece made = piece_of_increment(each);
        if (each->kind == INCREMENT_CALLS) {
            made.values[CALLS] = each->count;
        } else if (each->kind == INCREMENT_ALLOCATION) {
            made.values[ALLOCS] = each->count;
            made.values[ALLOC_BYTES] = each->amount;
        } else if (each->kind == INCREMENT_LOCK) {
            made.values[LOCK_WAITS] = each->count;
            made.values[LOCK_TIME] = each->amount;
        } else if (each->kind == INCREMENT_AWAIT) {
            made.values[AWAIT] = each->amount;
        } else if (each->kind == INCREMENT_JIT) {
            vms_jit_kind kind = profile->jit_events[each->record].kind;
            made.values[DEOPTS] =
                kind == VMS_JIT_DEOPT_ONE || kind == VMS_JIT_DEOPT_ALL ? each->count : 0;
        } else {
            continue;
        }
        put(out, &pieces, each->frame, made);
    }
    return pieces_pack(profile, &pieces,
                       (const char *[]){"calls", "allocs", "alloc-bytes", "lock-waits", "lock-time",
                                        "deopts", "await", NULL});
}

void page_add_moments(page *out) {
    json_t *pieces = json_object_get(out->json, "pieces");
    json_object_set_new(pieces, "times", pack_times(out));
    json_object_set_new(pieces, "counts", pack_counts(out));
}
