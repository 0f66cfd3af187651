#include "memory.h"

#include "free_lists.h"
#include "native_frames.h"
#include "own_work.h"
#include "session.h"
#include "stack.h"
#include "stray_frees.h"
#include "visits.h"

static PyMemAllocatorEx object_allocator, buffer_allocator; /* Those underneath the hooks. */
static bool is_in_chain; /* The hooks are somewhere in the chain of allocators. */
static bool enabled;     /* They report. */
bool memory_ignores_births;
static PER_THREAD bool is_allocating;
static vms_label buffer_label;
static _Atomic uint64_t unattributed;
static const memory_tracer *tracer;

void memory_init(const memory_tracer *given) { tracer = given; }

/* On a frame's first instruction Python instruments its code, or makes it a frame object for the
 * hook. On an instrumented jump it makes two integers. */
static inline bool is_for_hooks(const py_frame *frame, const code_record *record) {
#if PYTHON_FROM(13)
    int opcode = frame_opcode(frame);
    if (opcode == INSTRUMENTED_JUMP_BACKWARD || opcode == INSTRUMENTED_JUMP_FORWARD)
        return true;
#endif
    return frame_position(frame) == record->first_resume;
}

/* False if the hook has nothing to do. Otherwise `*thread` is NULL if it is not attached. */
static inline bool enter_hook(PyThreadState **state, py_thread **thread) {
    *state = current_state();
    *thread = enabled ? threads_known(*state) : NULL;
    return VMS_LIKELY(*thread) || (enabled && in_main_interpreter(*state));
}

static inline bool locate(py_thread *thread, const PyThreadState *state, uint32_t *line) {
    const code_record *record;
    const py_frame *frame = stack_next_begun(current_frame(state), &record);
    if (frame && (record->role != thread->role || is_for_hooks(frame, record)))
        return false;
    stack_locate(thread);
    if (VMS_UNLIKELY(recording(VMS_RECORD_NATIVE)))
        native_frames_locate(thread);
    *line = frame ? code_line(record, frame_position(frame)) : 0;
    return true;
}

bool memory_locate(py_thread *thread, uint32_t *line) {
    return !thread->muted && locate(thread, thread->state, line);
}

bool memory_is_allocating(void) { return __atomic_load_n(&is_allocating, __ATOMIC_RELAXED); }

static inline void set_allocating(bool is) {
    __atomic_store_n(&is_allocating, is, __ATOMIC_RELAXED);
}

/* `is_chosen` is true if the block was sampled by skimming. */
static inline void consider(void *block, size_t bytes, vms_label type, bool is_chosen) {
    PyThreadState *state;
    py_thread *thread;
    if (!enter_hook(&state, &thread))
        return;
    newest_report();
    untracked_block = newest_allocation.address = (uintptr_t)block;
    newest_allocation.bytes = bytes;
    newest_allocation.initialised = false;
    if (VMS_UNLIKELY(!thread)) {
        /* In these two cases the thread allocates for the adapter. */
        unattributed += !world_is_held_by_caller() && !visits_own(state);
        return;
    }
    if (thread->muted || !(is_chosen || vms_alloc_wanted(thread->target, bytes)) ||
        !locate(thread, state, &newest_allocation.line))
        return;
    if (skim.largest)
        skim_remember(block);
    untracked_block = 0;
    newest_allocation.thread = thread;
    newest_allocation.type = type;
    newest_allocation.flags = 0;
    if (type || !PYTHON_FROM(13))
        newest_report_if_large();
}

void memory_consider_block(void *block, size_t bytes, vms_label type) {
    bool is_chosen = skim_samples(bytes);
    if (is_chosen)
        skim_next_gap();
    skim.passed_bytes = 0;
    consider(block, bytes, type, is_chosen);
    skim.skips_objects = false;
}

void memory_consider_recycled(void *block, size_t bytes) {
    consider(block, bytes, 0, skim_samples(bytes));
}

void memory_consider_free(void *block) {
    PyThreadState *state;
    py_thread *thread;
    if ((!FREE_THREADED && (uintptr_t)block == untracked_block) || !block ||
        !enter_hook(&state, &thread))
        return;
    if ((uintptr_t)block == newest_allocation.address)
        newest_report();
    if (skim.largest)
        skim_forget(block);
    if (VMS_UNLIKELY(!thread) && !(thread = threads_any())) {
        stray_frees_report(block);
        return;
    }
    vms_free(thread->target, (uintptr_t)block, 0,
             thread->collecting ? VMS_FREED_BY_COLLECTOR : VMS_FREED_DIRECTLY);
    untracked_block = (uintptr_t)block;
}

static inline vms_label label_for(const PyMemAllocatorEx *allocator) {
    return allocator == &buffer_allocator ? buffer_label : 0;
}

static void *on_malloc(void *context, size_t bytes) {
    const PyMemAllocatorEx *allocator = context;
    set_allocating(true);
    void *block = allocator->malloc(allocator->ctx, bytes);
    set_allocating(false);
    if (VMS_LIKELY(block))
        memory_allocated(block, bytes, label_for(allocator));
    return block;
}

static void *on_calloc(void *context, size_t count, size_t size) {
    const PyMemAllocatorEx *allocator = context;
    set_allocating(true);
    void *block = allocator->calloc(allocator->ctx, count, size);
    set_allocating(false);
    if (VMS_LIKELY(block))
        memory_allocated(block, count * size, label_for(allocator));
    return block;
}

static void *on_realloc(void *context, void *old, size_t bytes) {
    const PyMemAllocatorEx *allocator = context;
    /* Afterwards, a parallel thread may already have been given that address. */
    if (FREE_THREADED)
        memory_freed(old);
    set_allocating(true);
    void *block = allocator->realloc(allocator->ctx, old, bytes);
    set_allocating(false);
    if (VMS_LIKELY(block)) {
        if (!FREE_THREADED)
            memory_freed(old);
        memory_allocated(block, bytes, label_for(allocator));
    }
    return block;
}

static __attribute__((noinline)) void consider_and_free(const PyMemAllocatorEx *allocator,
                                                        void *block) {
    memory_consider_free(block);
    allocator->free(allocator->ctx, block);
}

static void on_free(void *context, void *block) {
    const PyMemAllocatorEx *allocator = context;
    if (skim_knows_unrecorded(block))
        allocator->free(allocator->ctx, block);
    else
        consider_and_free(allocator, block);
}

static void hook(PyMemAllocatorDomain domain, PyMemAllocatorEx *underneath) {
    PyMem_GetAllocator(domain, underneath);
    PyMem_SetAllocator(domain,
                       &(PyMemAllocatorEx){underneath, on_malloc, on_calloc, on_realloc, on_free});
}

static bool is_outermost(PyMemAllocatorDomain domain) {
    PyMemAllocatorEx allocator;
    PyMem_GetAllocator(domain, &allocator);
    return allocator.malloc == on_malloc;
}

/* A tool that hooked the allocators first puts the originals back when it stops. */
static bool hooks_are_reached(void) {
    newest_report();
    own_work work = own_work_begin();
    newest_allocation.address = 0;
    void *block = PyMem_Malloc(1);
    bool reached = newest_allocation.address != 0;
    PyMem_Free(block);
    own_work_end(work);
    return reached;
}

void memory_install(void) {
    if (!recording(VMS_RECORD_ALLOC))
        return;
    if (!PYTHON_FROM(13))
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "Before Python 3.13 the types of objects are unavailable, and a float that reuses "
                 "the memory of a dead one is not counted.");
    buffer_label = PYTHON_FROM(13) ? vms_label_intern("(buffer)") : 0;
    if (FREE_THREADED && PYTHON_FROM(15))
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "This Python may take the blocks of PyMem_RawMalloc from its own heap, where they "
                 "are not counted.");
    newest_start(tracer->keep);
    tracer->start();
    world_stop();
    enabled = true;
    if (!is_in_chain || !hooks_are_reached()) {
        hook(PYMEM_DOMAIN_OBJ, &object_allocator);
        hook(PYMEM_DOMAIN_MEM, &buffer_allocator);
    }
    is_in_chain = true;
    world_resume();
    if (!PYTHON_FROM(13)) {
        own_work work = own_work_begin();
        free_lists_disable(newest_holds);
        own_work_end(work);
    }
    /* Its tables are for one thread at a time. The recorder samples by thread. */
    if (!FREE_THREADED)
        skim_start();
}

void memory_uninstall(void) {
    if (!enabled)
        return;
    skim_stop();
    world_stop();
    memory_ignores_births = false;
    if (!hooks_are_reached())
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "Another tool, such as tracemalloc, removed the allocator hooks when it stopped. "
                 "Later allocations and frees are missing.");
    if (unattributed)
        vms_loss(session.recording, "allocations by threads that were starting or ending",
                 unattributed);
    unattributed = 0;
    enabled = false;
    stray_frees_end();
    free_lists_restore();
    if (is_outermost(PYMEM_DOMAIN_OBJ) && is_outermost(PYMEM_DOMAIN_MEM)) {
        PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &object_allocator);
        PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &buffer_allocator);
        is_in_chain = false;
    }
    world_resume();
    tracer->stop();
}

static void ignore_births(bool ignores) {
    newest_report();
    world_stop();
    memory_ignores_births = ignores;
    world_resume();
}

void memory_rest(void) {
    if (enabled && recording(VMS_RECORD_LIVE))
        ignore_births(true);
    else
        memory_uninstall();
}

void memory_wake(void) {
    if (enabled)
        ignore_births(false);
    else
        memory_install();
}
