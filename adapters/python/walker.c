#include "walker.h"

#include <pthread.h>

#include "bytecode_copies.h"
#include "call_sites.h"
#include "collector.h"
#include "data_stack.h"
#include "global_lock.h"
#include "hooks.h"
#include "session.h"
#include "symbols.h"

#define FRAME_HEADER offsetof(py_frame, localsplus)

/* Patch releases add fields at the end, so the state may be shorter than in these headers. */
#if PYTHON_FROM(14)
#define STATE_SIZE offsetof(PyThreadState, dict_global_version)
#else
#define STATE_SIZE offsetof(PyThreadState, exc_state)
#endif

enum { WINDOW = 1024, ARGUMENTS_CHECKED = 3 };

static address_range interpreter_loop;

void walker_install(void) { interpreter_loop = symbols_range_of((void *)_PyEval_EvalFrameDefault); }

/* An interrupt can land while a frame is half linked, so no pointer is trusted. Those into the
 * interrupted thread's own stacks are known to be mapped, and the kernel reads all others. */
typedef struct {
    address_range machine_stack;
    const _PyStackChunk *chunk; /* Of the data stack. Callers lie in this or in earlier ones. */
#if !PYTHON_FROM(12)
    const _PyCFrame *entry; /* The next on the machine stack. NULL without native stacks. */
#endif
    const py_frame *bottom; /* From 3.15, a frame in the thread state ends every stack. */
    address_range window;
    char copy[WINDOW];
} stack_reader;

static bool chunk_holds(const _PyStackChunk *chunk, uintptr_t address, size_t size) {
    return chunk && range_holds((address_range){(uintptr_t)chunk, (uintptr_t)chunk + chunk->size},
                                address, size);
}

static bool is_mapped(stack_reader *reader, uintptr_t address, size_t size) {
    if (chunk_holds(reader->chunk, address, size) ||
        range_holds(reader->machine_stack, address, size))
        return true;
    if (!reader->chunk || !chunk_holds(reader->chunk->previous, address, size))
        return false;
    reader->chunk = reader->chunk->previous;
    return true;
}

static inline bool read_stack(stack_reader *reader, void *into, const void *from, size_t size) {
    uintptr_t address = (uintptr_t)from, start = address - address % WINDOW;
    if (address % sizeof(void *))
        return false;
    if (is_mapped(reader, address, size))
        return memcpy(into, from, size) != NULL;
    if (address + size > start + WINDOW)
        return vms_read(into, from, size);
    if (!range_holds(reader->window, address, size)) {
        reader->window = (address_range){0};
        if (!vms_read(reader->copy, (const void *)start, WINDOW))
            return false;
        reader->window = (address_range){start, start + WINDOW};
    }
    return read_directly(into, reader->copy + (address - start), size);
}

static bool read_live(PyObject *header, const PyObject *object) {
    return vms_read(header, object, sizeof *header) && object_seems_alive(header);
}

/* The instruction also frees the arguments, after the function has returned. */
static bool arguments_are_alive(const PyObject *const *arguments, size_t count) {
    PyObject header;
    for (size_t i = 0; i < count; i++)
        if (!read_live(&header, arguments[i]))
            return false;
    return true;
}

static void find_callee(stack_reader *reader, const py_frame *frame, const walked_frame *place,
                        callee *found) {
    call_site site;
    const PyObject *slots[2 + ARGUMENTS_CHECKED];
    if (!call_site_at(place->code,
                      bytecode_position(place->code, walked_copy(place), place->offset), &site))
        return;
    size_t count = 2 + Py_MIN(site.arguments, ARGUMENTS_CHECKED);
    if (!read_stack(reader, slots, frame->localsplus + site.slot, count * sizeof *slots))
        return;
    for (size_t i = 0; i < count; i++)
        slots[i] = slot_object((uintptr_t)slots[i]);

    /* Before 3.13 the callable comes second, unless there is a `self`. */
    const PyObject *callable = slots[0] || PYTHON_FROM(13) ? slots[0] : slots[1];
    PyObject header;
    if (!read_live(&header, callable) ||
        (header.ob_type == &PyMethod_Type &&
         !(vms_read(&callable, &((const PyMethodObject *)callable)->im_func, sizeof callable) &&
           read_live(&header, callable))))
        return;
    if (!callee_identify(found, callable, callee_kind_of(header.ob_type, vms_read), vms_read) ||
        !arguments_are_alive(slots + 2, count - 2))
        found->kind = CALLEE_NONE;
}

/* From 3.12 a frame of its own, on the machine stack, marks where C code called. */
static uintptr_t entry_of(stack_reader *reader, const py_frame *frame) {
#if PYTHON_FROM(12)
    (void)reader, (void)frame;
    return 0;
#else
    const _PyCFrame *entry = frame->is_entry ? reader->entry : NULL;
    if (entry && !read_stack(reader, &reader->entry, &entry->previous, sizeof entry))
        reader->entry = NULL;
    return (uintptr_t)entry;
#endif
}

static bool copy_frames(stack_reader *reader, const py_frame *address, vms_walk *walk) {
    walked_frame *frames = walk->frames;
    const py_frame *milestone = NULL;
    for (size_t steps = 1; address && address != reader->bottom; steps++) {
        py_frame frame;
        /* A torn chain can be a loop, which comes back to the last milestone. */
        if (address == milestone || !read_stack(reader, &frame, address, FRAME_HEADER))
            return false;
        if (!(steps & (steps - 1)))
            milestone = address;
        if (frame_is_shim(&frame) && walk->depth > WALK_HEADER_FRAMES &&
            !frames[walk->depth - 1].entry)
            frames[walk->depth - 1].entry = (uintptr_t)address;
        address = frame.previous;
        /* A generator that is yielding has forgotten its caller. */
        if (!address && frame.owner == FRAME_OWNED_BY_GENERATOR && walk->registers)
            return false;
        if (frame_is_shim(&frame))
            continue;
        if ((walk->is_cut = walk->depth == walk->capacity))
            break;
        frames[walk->depth++] = (walked_frame) {
            .code = frame_code(&frame), .function = frame_function(&frame),
            .offset = frame_offset(&frame), .entry = entry_of(reader, &frame),
#if FREE_THREADED
            .copy = frame_copy(&frame),
#endif
        };
    }
    return true;
}

/* With calls, the hooks have told the recorder already. Compiled code moves its frame's position
 * only now and then, so it may be left at a call that has returned. */
static bool may_be_in_callee(const vms_walk *walk, const walk_header *header) {
    if (recording(VMS_RECORD_CALLS) || header->is_in_profiler || header->awaits_collector)
        return false;
    if (!walk->registers)
        return walk->state != VMS_STATE_GLOBAL_LOCK;
    return !range_holds(interpreter_loop, walk->address, 1) && !header->is_compiled &&
           (PYTHON_FROM(14) || !session.jit_enabled);
}

/* Without the global lock, each list or dict has its own. A critical section names its lock only
 * once it has it. */
static bool awaits_object(const PyThreadState *state) {
#if FREE_THREADED
    const uintptr_t tag_bits = 3;
    const void *innermost = (const void *)(state->critical_section & ~tag_bits);
    PyCriticalSection section;
    return innermost && vms_read(&section, innermost, sizeof section) && !section._cs_mutex;
#else
    (void)state;
    return false;
#endif
}

static void explain_wait(const py_thread *thread, const PyThreadState *state,
                         const py_frame *innermost, vms_walk *walk) {
    bool is_stopped = !walk->registers && global_lock_has_stopped(state->thread_id);
    if (is_stopped && collector_is_running())
        ((walk_header *)walk->frames)->awaits_collector = true;
    else if (!walk->registers && global_lock_is_awaited_by(state->thread_id))
        walk->state = VMS_STATE_GLOBAL_LOCK;
    else if (is_stopped || (!walk->registers && awaits_object(state)) ||
             (innermost && innermost == __atomic_load_n(&thread->contending, __ATOMIC_RELAXED)))
        walk->state = VMS_STATE_LOCK;
}

static bool walk_state(const py_thread *thread, const PyThreadState *state, vms_walk *walk) {
    walk_header *header = walk->frames;
    stack_reader reader;
    reader.machine_stack = reader.window = (address_range){0};
    reader.chunk = NULL;
#if PYTHON_FROM(15)
    reader.bottom = state->base_frame;
#else
    reader.bottom = NULL;
#endif
    if (walk->registers) {
        reader.chunk = state->datastack_chunk;
        uintptr_t here = (uintptr_t)__builtin_frame_address(0);
        if (range_holds(thread->machine_stack, here, 1))
            reader.machine_stack = (address_range){here, thread->machine_stack.end};
    }
#if PYTHON_FROM(13)
    const py_frame *innermost = state->current_frame;
#else
    const py_frame *innermost;
    if (!read_stack(&reader, &innermost, &state->cframe->current_frame, sizeof innermost))
        return false;
#endif
#if !PYTHON_FROM(12)
    reader.entry = recording(VMS_RECORD_NATIVE) ? state->cframe : NULL;
#endif
#if PYTHON_FROM(14)
    header->is_compiled = state->current_executor != NULL;
#endif
    /* A thread walks itself for a block, which belongs to its script frame as objects do. */
    if (!walk->registers && state->thread_id == (unsigned long)pthread_self())
        return copy_frames(&reader, innermost, walk);
    header->is_in_profiler = __atomic_load_n(&thread->locating, __ATOMIC_RELAXED);
    header->lacks_hooks = hooks_are_missing(state);
    explain_wait(thread, state, innermost, walk);

    const _PyStackChunk *newest = reader.chunk;
    if (!copy_frames(&reader, innermost, walk))
        return false;
    reader.chunk = newest;
    const walked_frame *place = (const walked_frame *)walk->frames + WALK_HEADER_FRAMES;
    py_frame frame;
    if (walk->depth > WALK_HEADER_FRAMES && may_be_in_callee(walk, header) &&
        read_stack(&reader, &frame, innermost, FRAME_HEADER) && !frame_is_shim(&frame))
        find_callee(&reader, innermost, place, &header->running);
    return true;
}

bool walker_walk(void *context, vms_thread *handle, vms_walk *walk) {
    (void)context;
    const py_thread *thread = vms_thread_data(handle);
    const PyThreadState *state = __atomic_load_n(&thread->state, __ATOMIC_RELAXED);
    walk->depth = 0;
    walk->is_cut = state && walk->capacity < WALK_HEADER_FRAMES;
    if (!state || walk->is_cut)
        return true;
    *(walk_header *)walk->frames = (walk_header){0};
    walk->depth = WALK_HEADER_FRAMES;
    if (!walk->registers) {
        PyThreadState copy;
        return vms_read(&copy, state, STATE_SIZE) && walk_state(thread, &copy, walk);
    }
    data_stack_hold();
    bool walked = walk_state(thread, state, walk);
    data_stack_release();
    return walked;
}
