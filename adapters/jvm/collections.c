/* The VM has up to three sets of counters, and a pause moves one or more of them:
 *
 *             Serial, Parallel   G1                       ZGC 17   ZGC 25
 *   first     a young one        a young or mixed one              a minor cycle's pause
 *   second    a full one         a full one
 *   third                        remark, and then cleanup  any      a major cycle's pause
 *
 * A cycle of ZGC has had its last pause once it has begun to relocate its oldest generation. */
#include "collections.h"

#include <stdio.h>

#include "jit/vm_structs.h"
#include "layout.h"
#include "perf_counters.h"
#include "session.h"
#include "threads.h"

enum { YOUNG, FULL, CONCURRENT, COLLECTORS };
enum { GENERATIONS = 2, MOST_SPACES = 3, G1_CYCLE_PAUSES = 2, Z_RELOCATING = 2 };

typedef struct collector {
    const volatile uint64_t *count, *time_ns;
    uint64_t last_count, last_time_ns;
    bool is_in_cycle;
    vms_gc cycle;
} collector;

/* Only the VM thread touches this between start and stop. */
static struct collector_state {
    collector collectors[COLLECTORS];
    const volatile uint64_t *used[GENERATIONS][MOST_SPACES];
    const volatile char *cause, *last_cause;
    bool is_z;
    const volatile uint32_t *z_phase;      /* In 17. */
    const volatile uintptr_t *z_good_mask; /* In 25. */
    uintptr_t mask_before;
    uint64_t pause_start_ns;
    vms_thread *thread;
} heap;

static bool is_pause; /* Atomic. */

bool collections_is_pause(void) { return __atomic_load_n(&is_pause, __ATOMIC_RELAXED); }

bool collections_are_visible(void) {
    return layout.is_usable && layout_flag("UsePerfData") && !layout_flag("UseShenandoahGC");
}

static uint64_t used_bytes(void) {
    uint64_t sum = 0;
    for (int generation = 0; generation < GENERATIONS; generation++)
        for (int space = 0; space < MOST_SPACES; space++)
            sum += perf_counter_value(heap.used[generation][space]);
    return sum;
}

/* Some collectors have put their cause aside by the end of the pause. */
static vms_label cause_of_pause(void) {
    vms_label none = vms_label_intern("No GC");
    vms_label cause = heap.cause ? vms_label_intern((const char *)heap.cause) : none;
    if (cause == none && heap.last_cause)
        cause = vms_label_intern((const char *)heap.last_cause);
    return cause == none ? 0 : cause;
}

static void begin_collection(vms_gc *gc, int kind, uint32_t flags) {
    /* G1's marking frees only the regions that it finds empty. */
    bool is_full = kind == FULL || (kind == CONCURRENT && heap.is_z);
    *gc = (vms_gc){.size = sizeof *gc};
    vms_gc_begin(heap.thread, gc, flags | (is_full ? VMS_GC_FULL : 0));
    gc->start_ns = heap.pause_start_ns;
    gc->generation = kind != YOUNG;
    gc->cause = kind == CONCURRENT && !heap.is_z ? vms_label_intern("G1 Concurrent Marking")
                                                 : cause_of_pause();
}

static void end_cycle(collector *source) {
    if (source->is_in_cycle)
        vms_gc_end(heap.thread, &source->cycle);
    source->is_in_cycle = false;
}

/* True if ZGC 25 began to relocate that generation in this pause. Its mask has one of four
 * "remapped" bits set. The index of that bit has a bit for each generation, which relocation flips.
 */
static bool z_has_flipped(int kind) {
    enum { FIRST_REMAPPED_BIT = 12 };
    uintptr_t end = UINT64_C(1) << 63;
    int before = __builtin_ctzl(heap.mask_before >> FIRST_REMAPPED_BIT | end);
    int now = __builtin_ctzl(*heap.z_good_mask >> FIRST_REMAPPED_BIT | end);
    return (before ^ now) & (kind == YOUNG ? 1 : 2);
}

static bool is_last_pause(int kind, const vms_gc *cycle) {
    if (!heap.is_z)
        return cycle->pauses == G1_CYCLE_PAUSES;
    return heap.z_good_mask ? z_has_flipped(kind) : heap.z_phase && *heap.z_phase == Z_RELOCATING;
}

static void add_to_cycle(int kind, uint64_t pause_ns) {
    collector *source = &heap.collectors[kind];
    if (!source->is_in_cycle)
        begin_collection(&source->cycle, kind, VMS_GC_INCREMENTAL);
    source->is_in_cycle = true;
    vms_gc_pause(&source->cycle, pause_ns);
    /* G1 has been marking for some time before the first of these pauses. */
    if (heap.is_z)
        source->cycle.cycle_ns = heap.pause_start_ns + pause_ns - source->cycle.start_ns;
    else
        source->cycle.heap_bytes = used_bytes();
    if (is_last_pause(kind, &source->cycle))
        end_cycle(source);
}

/* The heap is seen only at the end of the pause, which may be that of a later collection. */
static void add_whole(int kind, uint64_t pause_ns, bool is_last) {
    vms_gc gc;
    if (kind == FULL)
        end_cycle(&heap.collectors[CONCURRENT]);
    begin_collection(&gc, kind, 0);
    gc.duration_ns = pause_ns;
    if (is_last)
        gc.retained_bytes = gc.heap_bytes = used_bytes();
    vms_gc_end(heap.thread, &gc);
    heap.pause_start_ns += pause_ns;
}

static void report_pause(uint64_t pause_ns) {
    uint64_t counts[COLLECTORS], times_ns[COLLECTORS], total = 0;
    for (int kind = 0; kind < COLLECTORS; kind++) {
        collector *source = &heap.collectors[kind];
        counts[kind] = perf_counter_value(source->count) - source->last_count;
        times_ns[kind] = perf_counter_value(source->time_ns) - source->last_time_ns;
        source->last_count += counts[kind];
        source->last_time_ns += times_ns[kind];
        total += counts[kind];
    }
    for (int kind = 0, left = (int)total; kind < COLLECTORS; kind++) {
        for (uint64_t i = 0; i < counts[kind]; i++) {
            uint64_t own_ns = total == 1 ? pause_ns : times_ns[kind] / counts[kind];
            left--;
            if (heap.is_z || kind == CONCURRENT)
                add_to_cycle(kind, own_ns);
            else
                add_whole(kind, own_ns, !left);
        }
    }
}

void JNICALL collections_on_pause(jvmtiEnv *jvmti) {
    (void)jvmti;
    if (!session_enter())
        return;
    __atomic_store_n(&is_pause, true, __ATOMIC_RELAXED);
    heap.mask_before = heap.z_good_mask ? *heap.z_good_mask : 0;
    heap.pause_start_ns = vms_now_ns();
    session_leave();
}

void JNICALL collections_on_pause_end(jvmtiEnv *jvmti) {
    (void)jvmti;
    uint64_t end_ns = vms_now_ns();
    if (!session_enter())
        return;
    if (collections_is_pause() && vms_records(session.recording, VMS_RECORD_GC)) {
        const jvm_thread *thread = threads_current();
        heap.thread = thread ? thread->recorded : NULL;
        report_pause(end_ns - heap.pause_start_ns);
    }
    __atomic_store_n(&is_pause, false, __ATOMIC_RELAXED);
    session_leave();
}

static const volatile void *z_global(const char *name) {
    const uintptr_t *globals = vm_static_address("ZGlobalsForVMStructs", "_instance_p");
    ptrdiff_t offset = vm_field_offset("ZGlobalsForVMStructs", name);
    return heap.is_z && globals && *globals && offset >= 0
               ? (const void *)FIELD(uintptr_t, *globals, offset)
               : NULL;
}

static void find_counters(void) {
    char name[64];
    for (int kind = 0; kind < COLLECTORS; kind++) {
        collector *source = &heap.collectors[kind];
        (void)snprintf(name, sizeof name, "sun.gc.collector.%d.invocations", kind);
        source->last_count = perf_counter_value(source->count = perf_counter_find(name));
        (void)snprintf(name, sizeof name, "sun.gc.collector.%d.time", kind);
        source->last_time_ns = perf_counter_value(source->time_ns = perf_counter_find(name));
    }
    for (int generation = 0; generation < GENERATIONS; generation++) {
        for (int space = 0; space < MOST_SPACES; space++) {
            (void)snprintf(name, sizeof name, "sun.gc.generation.%d.space.%d.used", generation,
                           space);
            heap.used[generation][space] = perf_counter_find(name);
        }
    }
    heap.cause = perf_counter_find("sun.gc.cause");
    heap.last_cause = perf_counter_find("sun.gc.lastCause");
}

void collections_start(void) {
    heap = (struct collector_state){.is_z = layout_flag("UseZGC")};
    heap.z_phase = z_global("_ZGlobalPhase");
    heap.z_good_mask = z_global("_ZPointerLoadGoodMask");
    find_counters();
    __atomic_store_n(&is_pause, false, __ATOMIC_RELAXED);
    session_listen(JVMTI_EVENT_GARBAGE_COLLECTION_FINISH);
    session_listen(JVMTI_EVENT_GARBAGE_COLLECTION_START);
}

void collections_stop(void) {
    for (int kind = 0; kind < COLLECTORS; kind++)
        end_cycle(&heap.collectors[kind]);
}
