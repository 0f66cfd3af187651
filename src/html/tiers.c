/* What divides each function's self time among its tiers, by scope and over time, so that the page
 * can do under its filter what read/build_tiers.c does. */
#include "html/page.h"
#include "html/pieces.h"

enum { ENTRIES, BY_FRAMES, BY_SAMPLES };

typedef struct tier_row {
    const char *tier;
    uint32_t function;
    uint32_t scope;
} tier_row;

typedef struct tier_weights {
    const page *out;
    row_set rows;
    row_set pieces;
} tier_weights;

static void put(tier_weights *weights, tier_row row, piece made) {
    if (!row.tier || !weights->out->named[row.function] ||
        weights->out->profile->functions[row.function].kind > VMS_KIND_NATIVE)
        return;
    made.owner = rows_index(&weights->rows, rows_add(&weights->rows, &row));
    rows_put(&weights->pieces, &made);
}

static tier_row row_at(const page *out, uint32_t frame, const char *tier) {
    uint32_t node = out->profile->frames[frame].node;
    return (tier_row){tier, out->profile->nodes[node].function, out->scopes[node]};
}

static void put_increment(tier_weights *weights, const model_increment *each) {
    const page *out = weights->out;
    piece made = piece_of_increment(each);
    if (each->kind == INCREMENT_TIER || each->kind == INCREMENT_SAMPLES) {
        made.values[ENTRIES] = each->kind == INCREMENT_TIER ? each->count : 0;
        made.values[each->kind == INCREMENT_TIER ? BY_FRAMES : BY_SAMPLES] = each->amount;
        put(weights, row_at(out, each->frame, each->label), made);
    } else if (each->kind == INCREMENT_JIT) {
        const model_jit_event *event = &out->profile->jit_events[each->record];
        made.values[ENTRIES] = each->count;
        if (event->kind == VMS_JIT_OSR)
            put(weights, (tier_row){event->tier, event->function, out->scopes[event->node]}, made);
    }
}

void page_add_tier_weights(page *out) {
    const model *profile = out->profile;
    tier_weights weights = {out, KEYED_ROWS(tier_row, scope, NULL), ROWS(piece, NULL)};
    for (uint32_t i = 0; i < profile->increment_count; i++)
        put_increment(&weights, &profile->increments[i]);
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        const model_sample *sample = &profile->samples[i];
        if (model_process_of(profile, profile->frames[sample->frame].node)->has_lines)
            put(&weights, row_at(out, sample->frame, sample->tier),
                (piece){sample->start_ns,
                        sample->end_ns,
                        .state = sample->state,
                        .holder = MODEL_NONE,
                        sample->in_startup,
                        {[BY_SAMPLES] = sample->raw_wall_ns}});
    }
    json_t *rows = page_table(out, "tierWeights", "tier fn scope");
    ROWS_EACH(const tier_row, row, &weights.rows)
    json_array_append_new(rows,
                          json_pack("[ooo]", page_text(row->tier),
                                    page_function(out, row->function), page_figure(row->scope)));
    rows_clear(&weights.rows);
    json_object_set_new(json_object_get(out->json, "pieces"), "tierWeights",
                        pieces_pack(profile, &weights.pieces,
                                    (const char *[]){"entries", "byFrames", "bySamples", NULL}));
}
