#include "record/heap/census.h"

#include <stdlib.h>

#include "base/support.h"
#include "os/errno_guard.h"

void vms__census_take(vms__live *live, vms__census_reason reason) {
    VMS__KEEP_ERRNO;
    if (!live->open)
        return;
    /* Each step of 3% costs one copy, so a heap that grows to any size needs a few hundred. */
    if (reason == VMS__CENSUS_PEAK)
        live->next_peak = live->bytes + live->bytes / 32 + 1;
    vms__census *census = malloc(sizeof *census + live->origin_count * sizeof(vms__origin));
    if (!census) {
        live->lost_censuses++;
        return;
    }
    *census = (vms__census){.reason = reason, .time_ns = vms_now_ns()};
    for (size_t i = 1; i < live->origin_count; i++)
        if (live->origins[i].objects)
            census->rows[census->row_count++] = live->origins[i];
    vms__census **place = reason == VMS__CENSUS_PEAK ? &live->peak : &live->censuses;
    while (reason != VMS__CENSUS_PEAK && *place)
        place = &(*place)->next;
    free(*place);
    *place = census;
}

void vms__census_now(vms__live *live, vms__census_reason reason) {
    vms__spin_lock(&live->lock);
    vms__live_drain(live);
    vms__census_if_at_peak(live);
    vms__census_take(live, reason);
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
} live_backlog;

static live_backlog take_backlog(vms__live *live) {
    if (live->peak)
        live->peak->next = live->censuses;
    live_backlog backlog = {live->peak ? live->peak : live->censuses,
                            live->frees,
                            live->free_count,
                            live->lost_objects,
                            live->lost_frees,
                            live->lost_censuses};
    live->peak = live->censuses = NULL;
    live->frees = NULL;
    live->free_count = live->free_capacity = 0;
    live->lost_objects = live->lost_frees = live->lost_censuses = 0;
    vms_map_clear(&live->frees_by_key);
    return backlog;
}

static void free_backlog(live_backlog backlog) {
    for (vms__census *next; backlog.censuses; backlog.censuses = next) {
        next = backlog.censuses->next;
        free(backlog.censuses);
    }
    free(backlog.frees);
}

void vms__census_discard(vms__live *live) { free_backlog(take_backlog(live)); }

static void write_census(vms__encoder *encoder, const vms__census *census, uint64_t id,
                         uint64_t origin_ns) {
    vms__chunk_begin(encoder, VMS__CHUNK_CENSUS);
    VMS__ROW(encoder, id, census->reason, vms__since(origin_ns, census->time_ns));
    vms__chunk_mark_head(encoder);
    for (const vms__origin *row = census->rows; row < census->rows + census->row_count; row++) {
        vms__chunk_split_if_large(encoder);
        VMS__ROW(encoder, row->thread, row->node, row->line, row->type, row->flags,
                 vms__whole_objects(row->count), row->bytes, row->place);
    }
    vms__chunk_end(encoder, true);
}

void vms__census_write(vms__live *live, vms__encoder *encoder, uint64_t origin_ns,
                       uint64_t *last_id) {
    vms__spin_lock(&live->lock);
    vms__live_drain(live);
    vms__census_if_at_peak(live);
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
    vms__encode_loss(encoder, backlog.lost_objects, "live objects, for lack of memory");
    vms__encode_loss(encoder, backlog.lost_frees, "frees, for lack of memory");
    vms__encode_loss(encoder, backlog.lost_censuses, "censuses, for lack of memory");
    free_backlog(backlog);
}
