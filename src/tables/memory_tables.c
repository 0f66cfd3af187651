/* The tables of allocations, collections and live data. */
#include "tables/writer.h"

static void fill_allocations(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->allocation_count; i++) {
        const model_allocation *allocation = &profile->allocations[i];
        put_id(out, allocation->node);
        put_function(out, allocation->function);
        put_line(out, allocation->line);
        put_text(out, allocation->type);
        put_text(out, allocation->tier);
        put_number(out, allocation->count);
        put_number(out, allocation->bytes);
        put_number(out, allocation->replaced);
        put_number(out, allocation->estimated);
        put_id(out, allocation->function);
    }
}

static void fill_gcs(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->gc_count; i++) {
        const model_gc *gc = &profile->gcs[i];
        const uint64_t figures[] = {gc->seq,
                                    profile->threads[gc->thread].id,
                                    gc->start_ns,
                                    gc->duration_ns,
                                    (gc->flags & VMS_GC_FULL) != 0,
                                    (gc->flags & VMS_GC_ESTIMATED) != 0,
                                    (gc->flags & VMS_GC_HELPER) == 0,
                                    gc->cleared_bytes,
                                    gc->retained_bytes,
                                    gc->promoted_bytes,
                                    gc->promoted_outside_bytes,
                                    gc->old_roots,
                                    gc->stolen_roots,
                                    gc->cleared_objects,
                                    gc->retained_objects,
                                    gc->promoted_objects,
                                    gc->heap_bytes,
                                    gc->max_pause_ns,
                                    gc->generation,
                                    (gc->flags & VMS_GC_INCREMENTAL) != 0,
                                    profile->processes[gc->process].id};
        for (size_t column = 0; column < G_N_ELEMENTS(figures); column++)
            put_number(out, figures[column]);
        put_text(out, gc->cause);
        put_number(out, gc->pauses);
        put_number(out, gc->cycle_ns);
    }
}

static void fill_frees(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->free_count; i++) {
        const model_free *freed = &profile->frees[i];
        put_number(out, freed->gc ? freed->gc : MODEL_UNKNOWN);
        put_text(out, freed->type);
        put_text(out, model_age_name(freed->age));
        put_number(out, freed->count);
        put_number(out, freed->bytes);
        put_process(out, freed->process);
        const model_process *process = &profile->processes[freed->process];
        put_number(out, process->alloc_rate > 0 || process->splits_an_update);
    }
}

static void fill_censuses(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->census_count; i++) {
        const model_census *census = &profile->censuses[i];
        put_id(out, i);
        put_process(out, census->process);
        put_number(out, census->time_ns);
        put_text(out, model_census_reason_name(census->reason));
        put_number(out, census->count);
        put_number(out, census->bytes);
        put_number(out, census->estimated);
    }
}

static void fill_live(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->live_count; i++) {
        const model_live *live = &profile->live[i];
        put_id(out, live->census);
        put_id(out, live->node);
        put_function(out, live->function);
        put_line(out, live->line);
        put_text(out, live->type);
        put_number(out, live->mutability == MODEL_MAYBE_MUTABLE ? MODEL_UNKNOWN : live->mutability);
        put_number(out, live->count);
        put_number(out, live->bytes);
        put_number(out, live->inherited);
        put_number(out, profile->censuses[live->census].estimated);
        put_id(out, live->function);
    }
}

static void fill_holders(row_writer *out, const model *profile) {
    for (uint32_t i = 0; i < profile->holder_count; i++) {
        const model_holder *holder = &profile->holders[i];
        put_process(out, holder->process);
        put_function(out, holder->function);
        put_line(out, holder->line);
        put_text(out, holder->type);
        put_text(out, holder->chain);
        put_number(out, holder->count);
        put_number(out, holder->bytes);
        put_id(out, holder->function);
    }
}

const table_definition memory_tables[] = {
    {"allocations",
     "node INTEGER, " FUNCTION_COLUMNS ", site_line INTEGER, type TEXT, tier TEXT, count INTEGER, "
     "bytes INTEGER, replaced INTEGER, estimated INTEGER, function_id INTEGER",
     fill_allocations},
    {"gcs",
     "seq INTEGER, thread INTEGER, start_ns INTEGER, duration_ns INTEGER, is_full INTEGER, "
     "estimated INTEGER, triggered INTEGER, cleared_bytes INTEGER, retained_bytes INTEGER, "
     "promoted_bytes INTEGER, promoted_outside_bytes INTEGER, old_roots INTEGER, "
     "stolen_roots INTEGER, cleared_objects INTEGER, retained_objects INTEGER, "
     "promoted_objects INTEGER, heap_bytes INTEGER, max_pause_ns INTEGER, generation INTEGER, "
     "is_incremental INTEGER, process INTEGER, cause TEXT, pauses INTEGER, cycle_ns INTEGER",
     fill_gcs},
    {"frees",
     "gc INTEGER, type TEXT, age TEXT, count INTEGER, bytes INTEGER, process INTEGER, "
     "estimated INTEGER",
     fill_frees},
    {"censuses",
     "id INTEGER PRIMARY KEY, process INTEGER, time_ns INTEGER, reason TEXT, count INTEGER, "
     "bytes INTEGER, estimated INTEGER",
     fill_censuses},
    {"live",
     "census INTEGER, node INTEGER, " FUNCTION_COLUMNS ", site_line INTEGER, type TEXT, "
     "mutable INTEGER, count INTEGER, bytes INTEGER, inherited INTEGER, estimated INTEGER, "
     "function_id INTEGER",
     fill_live},
    {"holders",
     "process INTEGER, " FUNCTION_COLUMNS ", site_line INTEGER, type TEXT, chain TEXT, "
     "count INTEGER, bytes INTEGER, function_id INTEGER",
     fill_holders},
    {0}};
