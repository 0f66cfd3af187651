#include "record/heap/census.h"

#include <stdlib.h>

#include "base/support.h"
#include "os/errno_guard.h"
#include "record/heap/live_accounts.h"

static void take_census(vms__live *live, vms__census_reason reason) {
    VMS__KEEP_ERRNO;
    if (!live->open)
        return;
    vms__census *census = malloc(sizeof *census + live->origin_count * sizeof *census->rows);
    if (!census) {
        live->lost_censuses++;
        return;
    }
    bool is_peak = reason == VMS__CENSUS_PEAK;
    *census =
        (vms__census){.reason = reason, .time_ns = is_peak ? live->peak.time_ns : vms_now_ns()};
    for (size_t i = 1; i < live->origin_count; i++) {
        const vms__origin *from = &live->origins[i];
        vms__weight weight =
            is_peak && from->peak_number == live->peak.number ? from->at_peak : from->now;
        if (weight.count || weight.bytes)
            census->rows[census->row_count++] = vms__row_of(from, weight);
    }
    vms__census **place = &live->censuses;
    while (!is_peak && *place)
        place = &(*place)->next;
    census->next = *place;
    *place = census;
}

/* While a heap keeps growing, its peak is written each time that it has risen by 3%, and once more
 * at the end. */
static void take_peak_if_due(vms__live *live) {
    vms__peak *peak = &live->peak;
    bool is_due = peak->is_due || peak->bytes >= peak->written_bytes + peak->written_bytes / 32;
    peak->is_due = false;
    if (!is_due || peak->number == peak->written_number)
        return;
    take_census(live, VMS__CENSUS_PEAK);
    peak->written_number = peak->number;
    peak->written_bytes = peak->bytes;
}

void vms__census_now(vms__live *live, vms__census_reason reason) {
    vms__spin_lock(&live->lock);
    vms__live_drain(live);
    vms__mark_if_at_peak(live);
    live->peak.is_due |= reason != VMS__CENSUS_TIMER;
    take_census(live, reason);
    vms__spin_unlock(&live->lock);
}

void vms__peak_restart(vms__live *live) {
    vms__spin_lock(&live->lock);
    if (live->open) {
        vms__live_drain(live);
        vms__mark_peak(live);
        live->peak.written_bytes = 0;
    }
    vms__spin_unlock(&live->lock);
}

/* What waits to be written, once it has been taken out of the table. */
typedef struct live_backlog {
    vms__census *censuses;
    vms__free_row *frees;
    size_t free_count;
    uint64_t lost_objects;
    uint64_t lost_frees;
    uint64_t lost_censuses;
    vms__holders holders;
} live_backlog;

static live_backlog take_backlog(vms__live *live) {
    live_backlog backlog = {live->censuses,     live->frees,      live->free_count,
                            live->lost_objects, live->lost_frees, live->lost_censuses,
                            live->holders};
    live->holders = (vms__holders){0};
    live->censuses = NULL;
    live->frees = NULL;
    live->free_count = live->free_capacity = 0;
    live->lost_objects = live->lost_frees = live->lost_censuses = 0;
    vms_map_clear(&live->frees_by_key);
    return backlog;
}

void vms__holders_free(vms__holders holders) {
    for (size_t i = 0; i < holders.count; i++)
        free(holders.rows[i].chain);
    free(holders.rows);
}

static void free_backlog(live_backlog backlog) {
    vms__holders_free(backlog.holders);
    for (vms__census *next; backlog.censuses; backlog.censuses = next) {
        next = backlog.censuses->next;
        free(backlog.censuses);
    }
    free(backlog.frees);
}

void vms__census_discard(vms__live *live) { free_backlog(take_backlog(live)); }

static void write_census_row(vms__encoder *encoder, const vms__census_row *row, const char *chain) {
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, row->thread, row->node, row->line, row->type, row->flags,
                 vms__whole_objects(row->weight.count), row->weight.bytes, row->place);
    if (chain)
        vms__row_text(encoder, chain);
    vms__row_end(encoder);
}

static void write_holders(vms__encoder *encoder, const vms__holders *holders, uint64_t origin_ns) {
    vms__chunk_begin(encoder, VMS__CHUNK_HOLDERS);
    VMS__ROW(encoder, vms__since(origin_ns, holders->time_ns));
    vms__chunk_mark_head(encoder);
    for (size_t i = 0; i < holders->count; i++) {
        vms__chunk_split_if_large(encoder);
        write_census_row(encoder, &holders->rows[i].held, holders->rows[i].chain);
    }
    vms__chunk_end(encoder, true);
}

static void write_census(vms__encoder *encoder, const vms__census *census, uint64_t id,
                         uint64_t origin_ns) {
    vms__chunk_begin(encoder, VMS__CHUNK_CENSUS);
    VMS__ROW(encoder, id, census->reason, vms__since(origin_ns, census->time_ns));
    vms__chunk_mark_head(encoder);
    for (const vms__census_row *row = census->rows; row < census->rows + census->row_count; row++) {
        vms__chunk_split_if_large(encoder);
        write_census_row(encoder, row, NULL);
    }
    vms__chunk_end(encoder, true);
}

void vms__census_write(vms__live *live, vms__encoder *encoder, uint64_t origin_ns,
                       uint64_t *last_id) {
    vms__spin_lock(&live->lock);
    vms__live_drain(live);
    vms__mark_if_at_peak(live);
    take_peak_if_due(live);
    live_backlog backlog = take_backlog(live);
    vms__spin_unlock(&live->lock);

    vms__chunk_begin(encoder, VMS__CHUNK_FREES);
    for (size_t i = 0; i < backlog.free_count; i++) {
        const vms__free_row *row = &backlog.frees[i];
        VMS__ROW(encoder, row->collection, row->type, row->age, vms__whole_objects(row->count),
                 row->bytes);
        vms__chunk_split_if_large(encoder);
    }
    vms__chunk_end(encoder, false);
    for (const vms__census *census = backlog.censuses; census; census = census->next)
        write_census(encoder, census, ++*last_id, origin_ns);
    if (backlog.holders.time_ns)
        write_holders(encoder, &backlog.holders, origin_ns);
    vms__encode_loss(encoder, backlog.lost_objects, "live objects, for lack of memory");
    vms__encode_loss(encoder, backlog.lost_frees, "frees, for lack of memory");
    vms__encode_loss(encoder, backlog.lost_censuses, "censuses, for lack of memory");
    free_backlog(backlog);
}
