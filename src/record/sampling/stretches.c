#include "record/sampling/stretches.h"

#include <string.h>

/* The reader takes a stretch to be unbroken, so two are joined only if little other time lies
 * between them. Weighing changes a running stretch by a few percent, so its length is bounded
 * too. */
enum {
    MOST_HIDDEN_NS = 3 * VMS__MILLISECOND,
    LONGEST_RUNNING_NS = 100 * VMS__MILLISECOND,
    STRETCHES_PER_WRITE = 16384,
    MOST_STRETCHES = 1 << 20
};

static bool same_spot(const vms__spot *a, const vms__spot *b) {
    return a->node == b->node && a->unnamed == b->unnamed && a->place == b->place &&
           a->phase == b->phase && a->callers == b->callers && a->tier == b->tier &&
           a->library == b->library;
}

static bool continues(const vms__stretch *last, const vms__stretch *next) {
    uint64_t wall_ns = vms__stretch_wall_ns(last) + vms__stretch_wall_ns(next);
    return same_spot(&last->spot, &next->spot) && last->state == next->state &&
           !memcmp(&last->instances, &next->instances, sizeof next->instances) &&
           last->holder == next->holder && last->is_weighed == next->is_weighed &&
           next->end_ns <= last->start_ns + wall_ns + MOST_HIDDEN_NS &&
           (next->is_weighed || next->state != VMS_STATE_RUNNING || wall_ns < LONGEST_RUNNING_NS);
}

void vms__stretch_add(vms_thread *thread, vms__stretch stretch) {
    vms__stretches *list = &thread->stretches;
    vms__stretch *last = list->count ? &list->all[list->count - 1] : NULL;
    if (last && continues(last, &stretch)) {
        last->end_ns = vms__max(last->end_ns, stretch.end_ns);
        last->cpu_ns += stretch.cpu_ns;
        last->off_cpu_ns += stretch.off_cpu_ns;
        last->samples += stretch.samples;
        return;
    }
    if (list->count >= MOST_STRETCHES ||
        !VMS__RESERVE(list->all, list->capacity, list->count + 1) || !list->all) {
        vms__thread_lose(thread, VMS__LOSS_SAMPLES, 1);
        return;
    }
    stretch.start_ns = vms__since(vms__stretch_wall_ns(&stretch), stretch.end_ns);
    list->all[list->count++] = stretch;
    if (list->count % STRETCHES_PER_WRITE == 0)
        vms__service_ask(&thread->recording->service.flush_wanted);
}

vms_duration vms__stretches_take_finished(vms_thread *thread, vms__stretches *into) {
    vms__stretches *list = &thread->stretches;
    vms_duration waiting = {0, 0};
    bool fits = VMS__RESERVE(into->all, into->capacity, list->count);
    size_t kept = 0;
    into->count = 0;
    for (size_t i = 0; i < list->count; i++) {
        const vms__stretch *stretch = &list->all[i];
        if (fits && stretch->is_weighed && !stretch->spot.unnamed) {
            into->all[into->count++] = *stretch;
            continue;
        }
        if (stretch->is_weighed) {
            waiting.wall_ns += vms__stretch_wall_ns(stretch);
            waiting.cpu_ns += stretch->cpu_ns;
        }
        list->all[kept++] = *stretch;
    }
    list->count = kept;
    list->named = 0;
    return waiting;
}
