#include "memory.h"

#include "classes.h"
#include "free_lists.h"
#include "own_work.h"
#include "session.h"
#include "stack.h"

newest_block memory_newest;
vms_death memory_death = VMS_FREED_DIRECTLY;

static PyMemAllocatorEx object_allocator, buffer_allocator; /* Those underneath the hooks. */
static bool hooked;  /* The hooks are somewhere in the chain of allocators. */
static bool enabled; /* They report. */
static vms_label buffer_label;
static uintptr_t untracked; /* A block that the recorder is known not to hold, or 0. */
static uint64_t unattributed;

/* No hook's argument is this large, and a census should not have to wait for such a block. */
enum { REPORT_AT_ONCE = 4096 };

static void keep_tracing_objects(void);

static inline bool is_newest(const void *object) {
    return (uintptr_t)object - memory_newest.address < memory_newest.bytes;
}

void memory_report_newest(const PyObject *unless) {
    py_thread *thread = memory_newest.thread;
    memory_newest.thread = NULL;
    if (is_newest(unless)) {
        untracked = memory_newest.address;
        return;
    }
    vms_alloc(thread->probe, memory_newest.address, memory_newest.bytes, memory_newest.type,
              memory_newest.line, 0);
    if (PYTHON_FROM(13) && VMS_UNLIKELY(!memory_newest.type))
        keep_tracing_objects();
}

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

/* The calling thread, if it is in the main interpreter, in `*thread`, which may then be NULL. */
static inline bool enter_hook(PyThreadState **state, py_thread **thread) {
    *state = current_state();
    *thread = enabled ? threads_known(*state) : NULL;
    return VMS_LIKELY(*thread) || (enabled && in_main_interpreter(*state));
}

static inline void allocated(void *block, size_t bytes, vms_label type) {
    PyThreadState *state;
    py_thread *thread;
    if (!enter_hook(&state, &thread))
        return;
    memory_settle();
    untracked = memory_newest.address = (uintptr_t)block;
    memory_newest.bytes = bytes;
    memory_newest.initialised = false;
    if (VMS_UNLIKELY(!thread)) {
        unattributed++;
        return;
    }
    if (thread->muted || !vms_alloc_wanted(thread->probe, bytes))
        return;

    const code_record *record;
    const py_frame *frame = stack_next_begun(current_frame(state), &record);
    if (frame && (record->role != thread->role || is_for_hooks(frame, record)))
        return;
    if (VMS_UNLIKELY(!recording(VMS_RECORD_CALLS)))
        stack_locate(thread);
    untracked = 0;
    memory_newest.thread = thread;
    memory_newest.line = frame ? code_line(record, frame_position(frame)) : 0;
    memory_newest.type = type;
    if (VMS_UNLIKELY(bytes >= REPORT_AT_ONCE) && (type || !PYTHON_FROM(13)))
        memory_settle();
}

static inline void freed(void *block) {
    PyThreadState *state;
    py_thread *thread;
    if ((uintptr_t)block == untracked || !block || !enter_hook(&state, &thread))
        return;
    if ((uintptr_t)block == memory_newest.address)
        memory_settle();
    if (VMS_UNLIKELY(!thread) && !(thread = threads_any()))
        return;
    vms_free(thread->probe, (uintptr_t)block, 0, memory_death);
    untracked = (uintptr_t)block;
}

static inline vms_label label_for(const PyMemAllocatorEx *allocator) {
    return allocator == &buffer_allocator ? buffer_label : 0;
}

static void *on_malloc(void *context, size_t bytes) {
    const PyMemAllocatorEx *allocator = context;
    void *block = allocator->malloc(allocator->ctx, bytes);
    if (VMS_LIKELY(block))
        allocated(block, bytes, label_for(allocator));
    return block;
}

static void *on_calloc(void *context, size_t count, size_t size) {
    const PyMemAllocatorEx *allocator = context;
    void *block = allocator->calloc(allocator->ctx, count, size);
    if (VMS_LIKELY(block))
        allocated(block, count * size, label_for(allocator));
    return block;
}

static void *on_realloc(void *context, void *old, size_t bytes) {
    const PyMemAllocatorEx *allocator = context;
    void *block = allocator->realloc(allocator->ctx, old, bytes);
    if (VMS_LIKELY(block)) {
        freed(old);
        allocated(block, bytes, label_for(allocator));
    }
    return block;
}

static void on_free(void *context, void *block) {
    const PyMemAllocatorEx *allocator = context;
    freed(block);
    allocator->free(allocator->ctx, block);
}

#if PYTHON_FROM(13)

static PyRefTracer other_tracer;
static void *other_context;

static inline size_t header_size(PyTypeObject *type) {
    return PyType_IS_GC(type) ? 2 * sizeof(void *) : 0;
}

/* Built-in classes keep dead objects for reuse, out of the allocator's sight. */
static inline bool may_be_recycled(PyTypeObject *type) {
    return !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
           (!type->tp_itemsize || type == &PyTuple_Type || type == &PyLong_Type) &&
           type != &PyUnicode_Type;
}

static inline size_t recycled_size(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyLong_Type)
        return sizeof(PyLongObject);
    return type->tp_basicsize + (type->tp_itemsize ? type->tp_itemsize * Py_SIZE(object) : 0);
}

static inline void created(PyObject *object) {
    PyTypeObject *type = Py_TYPE(object);
    bool just_allocated = is_newest(object) && !memory_newest.initialised;
    if (!just_allocated && may_be_recycled(type))
        allocated((char *)object - header_size(type), header_size(type) + recycled_size(object), 0);
    if (!is_newest(object))
        return;
    memory_newest.initialised = true;
    if (!memory_newest.thread)
        return;
    memory_newest.type = classes_label(type);
    if (VMS_UNLIKELY(memory_newest.bytes >= REPORT_AT_ONCE))
        memory_settle();
}

static int on_object(PyObject *object, PyRefTracerEvent event, void *unused) {
    /* The other tracer may have kept this one, to pass events on in the same way. */
    static __thread bool forwarding;
    (void)unused;
    if (VMS_UNLIKELY(other_tracer)) {
        if (forwarding)
            return 0;
        forwarding = true;
        other_tracer(object, event, other_context);
        forwarding = false;
    }
    if (event == PyRefTracer_CREATE) {
        if (enabled && in_main_interpreter(current_state()))
            created(object);
    } else if (event == PyRefTracer_DESTROY && may_be_recycled(Py_TYPE(object))) {
        freed((char *)object - header_size(Py_TYPE(object)));
    }
    return 0;
}

/* There is one tracer, and tracemalloc takes it when it starts and clears it when it stops. */
static void keep_tracing_objects(void) {
    void *context;
    PyRefTracer tracer = PyRefTracer_GetTracer(&context);
    if (tracer == on_object)
        return;
    other_tracer = tracer;
    other_context = context;
    PyRefTracer_SetTracer(on_object, NULL);
}

static void stop_tracing_objects(void) {
    void *context;
    if (PyRefTracer_GetTracer(&context) == on_object)
        PyRefTracer_SetTracer(other_tracer, other_context);
}

#else

static void keep_tracing_objects(void) {}
static void stop_tracing_objects(void) {}

#endif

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
    memory_settle();
    memory_newest.address = 0;
    void *block = PyMem_Malloc(1);
    bool reached = memory_newest.address != 0;
    memory_newest.thread = NULL;
    PyMem_Free(block);
    return reached;
}

void memory_install(void) {
    if (!recording(VMS_RECORD_ALLOC))
        return;
    vms_note(session.recording, VMS_RECORD_ALLOC,
             "Memory that C extensions take straight from malloc or PyMem_RawMalloc, such as "
             "NumPy's arrays, is not seen.");
    if (!PYTHON_FROM(13))
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "Before Python 3.13 the types of objects are unavailable, and a float that reuses "
                 "the memory of a dead one is not counted.");
    buffer_label = PYTHON_FROM(13) ? vms_label_intern("(buffer)") : 0;
    enabled = true;
    if (!hooked || !hooks_are_reached()) {
        hook(PYMEM_DOMAIN_OBJ, &object_allocator);
        hook(PYMEM_DOMAIN_MEM, &buffer_allocator);
    }
    hooked = true;
    keep_tracing_objects();
    if (!PYTHON_FROM(13)) {
        own_work work = own_work_begin();
        free_lists_disable(is_newest);
        own_work_end(work);
    }
}

void memory_uninstall(void) {
    if (!enabled)
        return;
    if (!hooks_are_reached())
        vms_note(session.recording, VMS_RECORD_ALLOC,
                 "Another tool, such as tracemalloc, removed the allocator hooks when it stopped. "
                 "Later allocations and frees are missing.");
    if (unattributed)
        vms_loss(session.recording, "allocations by threads that were starting or ending",
                 unattributed);
    unattributed = 0;
    enabled = false;
    stop_tracing_objects();
    free_lists_restore();
    if (is_outermost(PYMEM_DOMAIN_OBJ) && is_outermost(PYMEM_DOMAIN_MEM)) {
        PyMem_SetAllocator(PYMEM_DOMAIN_OBJ, &object_allocator);
        PyMem_SetAllocator(PYMEM_DOMAIN_MEM, &buffer_allocator);
        hooked = false;
    }
}
