#include "collections.h"

#include "chores.h"
#include "headroom.h"
#include "place.h"

#include <stdio.h>

#define EVENTS                                                                                     \
    (RUBY_INTERNAL_EVENT_GC_ENTER | RUBY_INTERNAL_EVENT_GC_START |                                 \
     RUBY_INTERNAL_EVENT_GC_END_MARK | RUBY_INTERNAL_EVENT_GC_END_SWEEP |                          \
     RUBY_INTERNAL_EVENT_GC_EXIT)

static uint64_t (*count_freed_bytes)(void);

static struct { VALUE major_by, gc_by, malloc, state, freed, marked, old, pages; } keys;

static size_t page_bytes;
static vms_fn mark_phase, sweep_phase;

/* Steps hold the VM's own lock, so even those of different Ractors never overlap. */
static struct {
    bool watching;
    vms_fn phase;         /* What the next step goes on with, or 0 between collections. */
    thread *stepping;     /* NULL if the step is on no recorded thread. */
    vms_thread *recorded; /* That of the running step. */
    vms_thread *outside;  /* Stands in for threads of other Ractors. */
    uint64_t step_start_ns, counted_until_ns;
} collector;

static struct {
    bool open;
    vms_gc record;
    uint32_t thread_id;
    uint64_t freed_objects, freed_bytes, old_objects;
} cycle;

void collections_init(uint64_t (*freed_bytes)(void)) {
    count_freed_bytes = freed_bytes;
    keys.major_by = ID2SYM(rb_intern("major_by"));
    keys.gc_by = ID2SYM(rb_intern("gc_by"));
    keys.malloc = ID2SYM(rb_intern("malloc"));
    keys.state = ID2SYM(rb_intern("state"));
    keys.freed = ID2SYM(rb_intern("total_freed_objects"));
    keys.marked = ID2SYM(rb_intern("heap_marked_slots"));
    keys.old = ID2SYM(rb_intern("old_objects"));
    keys.pages = ID2SYM(rb_intern("heap_allocated_pages"));
    /* The first use of each allocates its symbols, which must not happen inside a collection. */
    rb_gc_stat(keys.freed);
    rb_gc_latest_gc_info(keys.gc_by);
    VALUE constants = rb_const_get(rb_mGC, rb_intern("INTERNAL_CONSTANTS"));
    page_bytes = NUM2SIZET(rb_hash_fetch(constants, ID2SYM(rb_intern("HEAP_PAGE_SIZE"))));
    mark_phase = vms_fn_intern(VMS_KIND_PHASE, "mark", NULL, 0);
    sweep_phase = vms_fn_intern(VMS_KIND_PHASE, "sweep", NULL, 0);
}

bool collections_watched(void) { return collector.watching; }

bool collections_is_full(void) { return !NIL_P(rb_gc_latest_gc_info(keys.major_by)); }

bool collections_is_for_malloc(void) { return rb_gc_latest_gc_info(keys.gc_by) == keys.malloc; }

size_t collections_page_bytes(void) { return page_bytes; }

static vms_label cause(void) {
    VALUE trigger = rb_gc_latest_gc_info(keys.gc_by), major = rb_gc_latest_gc_info(keys.major_by);
    const char *first = SYMBOL_P(trigger) ? rb_id2name(SYM2ID(trigger)) : "unknown";
    if (!SYMBOL_P(major))
        return vms_label_intern(first);
    char text[80];
    snprintf(text, sizeof text, "%s, major by %s", first, rb_id2name(SYM2ID(major)));
    return vms_label_intern(text);
}

static vms_thread *recorded_with_id(uint32_t id) {
    for (const thread *state = threads_all; state; state = state->next)
        if (vms_thread_id(state->recorded) == id)
            return state->recorded;
    return NULL;
}

static void count_time(void) {
    uint64_t now_ns = vms_now_ns(), step_ns = now_ns - collector.step_start_ns;
    if (cycle.open) {
        cycle.record.duration_ns += now_ns - collector.counted_until_ns;
        if (step_ns > cycle.record.max_pause_ns)
            cycle.record.max_pause_ns = step_ns;
    }
    collector.counted_until_ns = now_ns;
}

static void begin_cycle(void) {
    bool full = collections_is_full();
    collector.step_start_ns = collector.counted_until_ns = vms_now_ns();
    cycle.open = true;
    cycle.thread_id = vms_thread_id(collector.recorded);
    cycle.freed_objects = rb_gc_stat(keys.freed);
    cycle.freed_bytes = count_freed_bytes();
    cycle.old_objects = rb_gc_stat(keys.old);
    cycle.record = (vms_gc){.size = sizeof cycle.record};
    vms_gc_begin(collector.recorded, &cycle.record, VMS_GC_INCREMENTAL | (full ? VMS_GC_FULL : 0));
    cycle.record.cause = cause();
    cycle.record.generation = full;
    cycle.record.duration_ns = cycle.record.max_pause_ns = 0;
}

static void end_marking(void) {
    uint64_t old_objects = rb_gc_stat(keys.old);
    cycle.record.retained_objects = rb_gc_stat(keys.marked);
    /* A major collection counts the old objects afresh, which hides how many are new. */
    if (!(cycle.record.flags & VMS_GC_FULL) && old_objects >= cycle.old_objects)
        cycle.record.promoted_objects = old_objects - cycle.old_objects;
}

/* Before 3.2 every slot has one size, so counts of objects give bytes too. */
static uint64_t slot_bytes(uint64_t objects) {
    return RUBY_SINCE(3, 2) || objects == VMS_UNKNOWN ? VMS_UNKNOWN : objects * vm_slot_size(Qnil);
}

static void end_cycle(bool swept) {
    vms_gc *record = &cycle.record;
    if (!cycle.open)
        return;
    cycle.open = false;
    if (swept) {
        record->cleared_objects = rb_gc_stat(keys.freed) - cycle.freed_objects;
        record->cleared_bytes = cycle.freed_bytes == VMS_UNKNOWN
                                    ? slot_bytes(record->cleared_objects)
                                    : count_freed_bytes() - cycle.freed_bytes;
    }
    record->retained_bytes = slot_bytes(record->retained_objects);
    record->promoted_bytes = slot_bytes(record->promoted_objects);
    record->heap_bytes = rb_gc_stat(keys.pages) * page_bytes;
    vms_heap_size(session.recording, record->heap_bytes);
    vms_thread *trigger = session.ractors ? NULL : recorded_with_id(cycle.thread_id);
    vms_gc_end(trigger ? trigger : collections_thread(), record);
    if (session_records(VMS_RECORD_LIVE))
        chores_request_soon(CHORE_SIZES);
}

static void change_phase(vms_fn next) {
    if (collector.stepping && collector.phase)
        vms_span_end(collector.recorded, collector.phase);
    collector.phase = next;
    if (collector.stepping && next)
        vms_span_begin(collector.recorded, next);
}

static vms_thread *stand_in(bool in_main_ractor) {
    for (const thread *state = threads_all; in_main_ractor && state; state = state->next)
        if (state->recorded)
            return state->recorded;
    if (!collector.outside) {
        collector.outside = vms_thread_begin(session.recording, "(other Ractors)", 0, NULL);
        vms_thread_bind(collector.outside, VMS_OS_THREAD_NONE);
    }
    return collector.outside;
}

vms_thread *collections_thread(void) {
    return collector.recorded ? collector.recorded : stand_in(session_in_main_ractor());
}

static void begin_step(vm_context *context) {
    thread *state = threads_current();
    collector.stepping = state && state->recorded ? state : NULL;
    collector.recorded = collector.stepping ? state->recorded : stand_in(state != NULL);
    if (collector.stepping) {
        place_next_event(state, context);
        vms_span_begin(collector.recorded, VMS_FN_GC);
        if (collector.phase)
            vms_span_begin(collector.recorded, collector.phase);
    }
    collector.step_start_ns = collector.counted_until_ns = vms_now_ns();
}

static void end_step(void) {
    count_time();
    if (collector.stepping) {
        if (collector.phase)
            vms_span_end(collector.recorded, collector.phase);
        vms_span_end(collector.recorded, VMS_FN_GC);
    }
    collector.stepping = NULL;
    collector.recorded = NULL;
}

static void record_event(const void *argument) {
    const vm_event *event = argument;
    switch (event->flag) {
    case RUBY_INTERNAL_EVENT_GC_ENTER:
        begin_step(event->context);
        break;
    case RUBY_INTERNAL_EVENT_GC_START:
        end_cycle(false);
        begin_cycle();
        change_phase(mark_phase);
        break;
    case RUBY_INTERNAL_EVENT_GC_END_MARK:
        end_marking();
        change_phase(sweep_phase);
        break;
    case RUBY_INTERNAL_EVENT_GC_END_SWEEP:
        count_time();
        change_phase(0);
        end_cycle(true);
        break;
    default:
        end_step();
    }
}

static void on_event(VALUE unused, const vm_event *event) {
    (void)unused;
    headroom_call(record_event, event);
}

void collections_start(void) {
    VALUE state = rb_gc_latest_gc_info(keys.state);
    collector.phase = state == ID2SYM(rb_intern("marking"))    ? mark_phase
                      : state == ID2SYM(rb_intern("sweeping")) ? sweep_phase
                                                               : 0;
    collector.watching = true;
    vms_heap_size(session.recording, rb_gc_stat(keys.pages) * page_bytes);
    vm_hook_add(on_event, EVENTS);
}

void collections_stop(void) {
    if (!collector.watching)
        return;
    collector.watching = false;
    vm_hook_remove(on_event);
    end_cycle(false);
    vms_thread_end(collector.outside);
    collector.outside = NULL;
}
