#include "objects.h"

#include "blocks.h"
#include "buffers.h"
#include "collections.h"
#include "headroom.h"
#include "holders.h"
#include "place.h"
#include "slots.h"

#include <stdatomic.h>

enum { RUN_TIME_PER_MEASURE_TIME = 50 };

static bool watching, hears_births, tracking;
static uint64_t freed_bytes, next_measure_ns;
static atomic_ulong missed_in_ractors;

static void record_allocation(const void *argument) {
    const vm_event *event = argument;
    thread *state = threads_recent.state;
    state->in_hook = true;
    vms_label type = slot_type(event->data);
    uint32_t line = place_next_allocation(state, event->context);
    vms_alloc(state->recorded, event->data, vm_slot_size(event->data), type, line,
              buffers_expect_object(state, event->data));
    state->in_hook = false;
}

static void on_allocation(VALUE unused, const vm_event *event) {
    (void)unused;
    thread *state = threads_current();
    if (VMS_UNLIKELY(!state)) {
        missed_in_ractors += !vms_is_paused(session.recording);
        return;
    }
    buffers_notice(event->data);
    if (!session.own_work && vms_alloc_wanted(state->recorded, vm_slot_size(event->data)))
        headroom_call(record_allocation, event);
}

static void record_free(const void *object) {
    vms_free(collections_thread(), (VALUE)object, 0,
             collections_watched() ? VMS_FREED_BY_COLLECTOR : VMS_FREED_DIRECTLY);
}

static void on_free(VALUE unused, const vm_event *event) {
    (void)unused;
    freed_bytes += vm_slot_size(event->data);
    if (vms_free_wanted(collections_thread(), event->data))
        headroom_call(record_free, (const void *)event->data);
}

/* A buffer is tracked by itself, since realloc or free may end it before its object. */
static void adopt(VALUE object) {
    size_t bytes = rb_obj_memsize_of(object), slot_bytes = vm_slot_size(object);
    uintptr_t buffer = bytes > slot_bytes ? buffer_of(object) : 0;
    vms_label type = slot_type(object);
    vms_live_adopt(session.recording, object, buffer ? slot_bytes : bytes, type, 0);
    if (buffer)
        vms_live_adopt(session.recording, buffer, bytes - slot_bytes, type,
                       VMS_OBJECT_PART | VMS_OBJECT_NATIVE);
}

static int adopt_page(void *start, void *end, size_t stride, void *unused) {
    (void)unused;
    for (VALUE slot = (VALUE)start; slot < (VALUE)end; slot += stride)
        if (slot_holds_object(slot))
            adopt(slot);
    return 0;
}

void objects_rest(void) {
    if (!hears_births)
        return;
    buffers_confirm_any();
    vm_hook_remove(on_allocation);
    hears_births = false;
}

void objects_start(void) {
    slots_start();
    if (!hears_births)
        vm_hook_add(on_allocation, RUBY_INTERNAL_EVENT_NEWOBJ);
    hears_births = true;
    if (watching)
        return;
    watching = true;
    tracking = session_records(VMS_RECORD_LIVE);
    if (!RUBY_SINCE(3, 3))
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "Before Ruby 3.3, a buffer of up to 2 kB of an Array, a Hash or an object is seen "
                 "only if it survives a collection, as a block that is allocated then.");
    if (tracking)
        vm_hook_add(on_free, RUBY_INTERNAL_EVENT_FREEOBJ);
    /* Sampled allocations stand for many objects each, and are not mixed with exact ones. */
    if (tracking && !vms_setting_of(session.recording, VMS_SETTING_ALLOC_RATE))
        rb_objspace_each_objects(adopt_page, NULL);
    blocks_start();
}

void objects_stop(void) {
    if (!watching)
        return;
    blocks_stop();
    watching = tracking = false;
    objects_rest();
    vm_hook_remove(on_free);
    uint64_t missed = atomic_exchange(&missed_in_ractors, 0);
    if (missed)
        vms_loss(session.recording, "allocations in other Ractors", missed);
}

uint64_t objects_freed_bytes(void) { return tracking ? freed_bytes : VMS_UNKNOWN; }

static size_t parts_of(void *unused, uintptr_t object, uintptr_t parts[VMS_MOST_PARTS]) {
    (void)unused;
    return slot_holds_object(object) && !vm_is_garbage(object) ? buffers_of(object, parts) : 0;
}

static void measure(void) {
    /* Another Ractor may be changing an object, or sweeping it. */
    if (!tracking || session.ractors)
        return;
    uint64_t start_ns = vms_now_ns();
    buffers_confirm_any();
    vms_live_claim(session.recording, parts_of, NULL);
    next_measure_ns = start_ns + (vms_now_ns() - start_ns) * RUN_TIME_PER_MEASURE_TIME;
}

void objects_measure(void) {
    if (vms_now_ns() >= next_measure_ns)
        measure();
}

void objects_prepare_census(void) {
    if (!tracking)
        return;
    bool disabled = RTEST(rb_gc_enable());
    session.collects_for_census = true;
    rb_gc();
    session.collects_for_census = false;
    if (disabled)
        rb_gc_disable();
    measure();
    holders_find();
}

static uintptr_t new_address(void *unused, uintptr_t object, vms_pointer_role role) {
    (void)unused, (void)role;
    return rb_gc_location(object);
}

void objects_follow_moves(void) {
    if (tracking)
        vms_visit_pointers(session.recording, VMS_POINTER_OBJECT, new_address, NULL);
}
