/* The tables of JIT events and type feedback. */
#include "tables/writer.h"

static void put_jit_events(row_writer *out, vms_jit_kind first, vms_jit_kind last) {
    for (uint32_t i = 0; i < out->profile->jit_event_count; i++) {
        const model_jit_event *event = &out->profile->jit_events[i];
        if (event->kind < first || event->kind > last)
            continue;
        put_id(out, event->node);
        put_function(out, event->function);
        put_line(out, event->line);
        put_text(out, model_jit_kind_name(event->kind));
        put_text(out, event->reason);
        put_number(out, event->count);
        put_number(out, event->time_ns ? event->time_ns : MODEL_UNKNOWN);
        put_text(out, event->tier);
        put_function(out, event->cause_function);
        put_line(out, event->cause_line);
        put_id(out, event->function);
        put_id(out, event->cause_function);
    }
}

static void fill_deopts(row_writer *out, G_GNUC_UNUSED const model *profile) {
    put_jit_events(out, VMS_JIT_OSR, VMS_JIT_TRAP);
}

static void fill_compilations(row_writer *out, G_GNUC_UNUSED const model *profile) {
    put_jit_events(out, VMS_JIT_COMPILED, VMS_JIT_GENERIC);
}

static void fill_sites(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->site_count; i++) {
        const model_site *site = &profile->sites[i];
        put_id(out, i);
        put_function(out, site->function);
        put_line(out, site->line);
        put_text(out, site->operand);
        put_text(out, model_site_state_name(site->state));
        put_number(out, site->observations);
        put_number(out, site->other);
        put_number(out, site->stopped);
        put_number(out, site->is_target);
        put_id(out, site->function);
    }
}

static void fill_site_types(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->site_count; i++) {
        const model_site *site = &profile->sites[i];
        for (uint32_t rank = 0; !site->is_target && rank < site->seen_count; rank++) {
            put_id(out, i);
            put_text(out, site->seen[rank].name);
            put_number(out, site->seen[rank].shape);
            put_number(out, site->seen[rank].flags);
            put_number(out, site->seen[rank].count);
        }
    }
}

static void fill_site_targets(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->site_count; i++) {
        const model_site *site = &profile->sites[i];
        for (uint32_t rank = 0; site->is_target && rank < site->seen_count; rank++) {
            put_id(out, i);
            put_text(out, site->seen[rank].name);
            put_number(out, site->seen[rank].count);
            put_text(out, profile->functions[site->seen[rank].target].file);
            put_line(out, profile->functions[site->seen[rank].target].line);
            put_id(out, site->seen[rank].target);
        }
    }
}

#define JIT_EVENT_COLUMNS                                                                          \
    "node INTEGER, " FUNCTION_COLUMNS ", site_line INTEGER, kind TEXT, reason TEXT, "              \
    "count INTEGER, time_ns INTEGER, tier TEXT, cause_function TEXT, cause_file TEXT, "            \
    "cause_function_line INTEGER, cause_line INTEGER, function_id INTEGER, "                       \
    "cause_function_id INTEGER"

const table_definition optimiser_tables[] = {
    {"deopts", JIT_EVENT_COLUMNS, fill_deopts},
    {"compilations", JIT_EVENT_COLUMNS, fill_compilations},
    {"sites",
     "id INTEGER PRIMARY KEY, " FUNCTION_COLUMNS ", site_line INTEGER, operand TEXT, state TEXT, "
     "observations INTEGER, other INTEGER, stopped INTEGER, is_target INTEGER, function_id INTEGER",
     fill_sites},
    {"site_types", "site INTEGER, type TEXT, shape INTEGER, flags INTEGER, count INTEGER",
     fill_site_types},
    {"site_targets",
     "site INTEGER, target TEXT, count INTEGER, target_file TEXT, target_line INTEGER, "
     "target_id INTEGER",
     fill_site_targets},
    {0}};
