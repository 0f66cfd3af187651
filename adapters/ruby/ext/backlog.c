#include "backlog.h"

#include <stdlib.h>
#include <string.h>

enum { CAPACITY = 4096, FRAME_CAPACITY = 1 << 20, PATIENCE_NS = 100 * 1000 * 1000 };

typedef struct waiting_sample {
    vms_thread *probe; /* NULL once dropped. */
    snapshot *stack;
    vms_duration time;
    uint32_t count;
} waiting_sample;

/* The service thread appends, and only a holder of the global lock removes. */
static waiting_sample samples[CAPACITY];
static size_t sample_count, frame_count;
static uint64_t first_ticket = 1, oldest_ns;

/* A Ruby object that refers to whatever the waiting samples do. */
static VALUE holder;

/* A copied word may be stale, so it is marked as conservatively as the machine stack. */
static void mark(void *unused) {
    (void)unused;
    cache_lock();
    size_t count = sample_count;
    cache_unlock();
    for (size_t at = 0; at < count; at++) {
        const snapshot *stack = samples[at].stack;
        for (size_t depth = 0; depth < stack->depth; depth++) {
            rb_gc_mark_maybe(stack->frames[depth].entry);
            if (stack->frames[depth].kind != VM_FRAME_C)
                rb_gc_mark_maybe(stack->frames[depth].iseq);
        }
    }
}

void backlog_init(void) {
    static const rb_data_type_t type = {.wrap_struct_name = "vmscope/backlog",
                                        .function = {.dmark = mark}};
    holder = TypedData_Wrap_Struct(0, &type, samples);
    rb_gc_register_mark_object(holder);
}

uint64_t backlog_add(vms_thread *probe, const snapshot *taken, vms_duration time) {
    bool fits = sample_count < CAPACITY && frame_count < FRAME_CAPACITY;
    snapshot *copy = fits ? malloc(snapshot_size(taken->depth)) : NULL;
    if (!copy) {
        vms_loss(session.recording, "samples that could not be named in time", 1);
        return 0;
    }
    memcpy(copy, taken, snapshot_size(taken->depth));
    if (!sample_count)
        oldest_ns = vms_now_ns();
    frame_count += taken->depth;
    samples[sample_count] = (waiting_sample){probe, copy, time, 1};
    return first_ticket + sample_count++;
}

bool backlog_extend(uint64_t ticket, vms_duration time) {
    if (ticket < first_ticket)
        return false;
    waiting_sample *sample = &samples[ticket - first_ticket];
    sample->time.wall_ns += time.wall_ns;
    sample->time.cpu_ns += time.cpu_ns;
    sample->count++;
    return true;
}

bool backlog_is_due(void) {
    return sample_count && (sample_count > CAPACITY / 4 || frame_count > FRAME_CAPACITY / 4 ||
                            vms_now_ns() - oldest_ns > PATIENCE_NS);
}

static void note_alive(VALUE object, void *alive) {
    if (!vm_is_garbage(object))
        vms_map_put(alive, object, 0, 1);
}

static void name_functions(snapshot *stack, const vms_map *alive) {
    for (frame_copy *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
        if (frame->entry && !vms_map_get(alive, frame->entry, 0))
            continue;
        if (frame->kind == VM_FRAME_C || (vms_map_get(alive, frame->iseq, 0) &&
                                          vm_is_memo(RBASIC(frame->iseq)->flags, VM_MEMO_ISEQ))) {
            frame->entry = vm_method_in(frame->entry);
            function_of_copy(frame);
        }
    }
}

/* One call for each tick that the sample stands for keeps the count of samples right. */
static void record(const waiting_sample *sample) {
    static vms_location stack[SNAPSHOT_LOCATIONS];
    size_t depth;
    snapshot_resolve(sample->stack, stack, &depth);
    vms_duration left = sample->time;
    for (uint32_t count = sample->count; count > 0; count--) {
        vms_duration part = {left.wall_ns / count, left.cpu_ns / count};
        vms_sample(sample->probe, stack, depth, &part);
        left = (vms_duration){left.wall_ns - part.wall_ns, left.cpu_ns - part.cpu_ns};
    }
}

void backlog_drain(void) {
    cache_lock();
    size_t count = sample_count;
    cache_unlock();
    if (!count)
        return;
    /* Ruby reports only those of the marked words that are objects in its heap. */
    vms_map alive = {0};
    rb_objspace_reachable_objects_from(holder, note_alive, &alive);
    for (size_t at = 0; at < count; at++)
        name_functions(samples[at].stack, &alive);
    vms_map_clear(&alive);

    cache_lock();
    for (size_t at = 0; at < count; at++) {
        if (samples[at].probe)
            record(&samples[at]);
        frame_count -= samples[at].stack->depth;
        free(samples[at].stack);
    }
    sample_count -= count;
    memmove(samples, samples + count, sample_count * sizeof *samples);
    first_ticket += count;
    oldest_ns = vms_now_ns();
    cache_unlock();
}

void backlog_drop(const vms_thread *probe) {
    for (size_t at = 0; at < sample_count; at++)
        if (!probe || samples[at].probe == probe)
            samples[at].probe = NULL;
}
