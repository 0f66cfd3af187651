/* The recorder keeps each type site in a numbered slot. This follows the state of each slot through
 * a stream, and adds the last state to the draft's sites. */
#include "read/process.h"

typedef struct site_state {
    uint64_t fn;
    uint64_t operand;
    uint32_t flags;
    uint32_t line;
    uint64_t other;
    uint64_t seen[VMS_SITE_WIDTH];
    uint64_t counts[VMS_SITE_WIDTH];
} site_state;

typedef struct site_slot {
    uint64_t id;
    bool has_state;
    site_state baseline;
    site_state state;
} site_slot;

void sites_begin(process_reader *reader) {
    reader->slots = KEYED_ROWS(site_slot, id, &reader->draft->index->spent);
}

static uint64_t observations_in(const site_state *state) {
    uint64_t total = state->other;
    for (int i = 0; i < VMS_SITE_WIDTH; i++)
        total += state->counts[i];
    return total;
}

static void subtract_baseline(site_state *state, const site_state *baseline) {
    /* The baseline is what a site had seen before the stream began. A site with fewer observations
     * than that has been reset since, so nothing is subtracted. */
    if (observations_in(state) < observations_in(baseline))
        return;
    uint64_t total = observations_in(state) - observations_in(baseline);
    for (int i = 0; i < VMS_SITE_WIDTH; i++) {
        for (int before = 0; before < VMS_SITE_WIDTH; before++)
            if (baseline->seen[before] == state->seen[i])
                state->counts[i] -= MIN(state->counts[i], baseline->counts[before]);
        state->counts[i] = MIN(state->counts[i], total);
        total -= state->counts[i];
    }
    state->other = total;
}

static void close_slot(process_reader *reader, site_slot *slot) {
    draft_profile *draft = reader->draft;
    site_state *state = &slot->state;
    subtract_baseline(state, &slot->baseline);
    model_site key = {.operand = type_of(reader, state->operand),
                      .function = function_of(reader, state->fn),
                      .line = state->line,
                      .is_target = state->flags & VMS__SITE_TARGET};
    model_site *site = rows_add(&draft->sites, &key);
    site->stopped |= (state->flags & VMS__SITE_STOPPED) != 0;
    site->observations += observations_in(state);

    for (int i = 0; i < VMS_SITE_WIDTH; i++) {
        if (!state->counts[i])
            continue;
        draft_seen seen = site->is_target
                              ? (draft_seen){.target = function_of(reader, state->seen[i])}
                              : observation_of(reader, state->seen[i]);
        seen.site = rows_index(&draft->sites, site);
        draft_seen *sums = rows_add(&draft->seen, &seen);
        sums->count += state->counts[i];
    }
    *slot = (site_slot){.id = slot->id};
}

void read_sites(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        site_slot *slot = rows_add(&reader->slots, &(site_slot){.id = vms__take_number(&row)});
        site_state state = {.flags = take_small(&row)};
        state.fn = vms__take_number(&row);
        state.line = take_small(&row);
        state.operand = vms__take_number(&row);
        state.other = vms__take_number(&row);
        for (int i = 0; i < VMS_SITE_WIDTH; i++) {
            state.seen[i] = vms__take_number(&row);
            state.counts[i] = vms__take_number(&row);
        }
        if (state.flags & VMS__SITE_BASELINE) {
            slot->baseline = state;
            continue;
        }
        slot->state = state;
        slot->has_state = true;
        if (state.flags & VMS__SITE_FINAL)
            close_slot(reader, slot);
    }
}

void sites_end(process_reader *reader) {
    ROWS_EACH(site_slot, slot, &reader->slots)
    if (slot->has_state && limits_fit(reader->draft->index))
        close_slot(reader, slot);
    rows_clear(&reader->slots);
}
