#include "frames.h"

#include "../line_table.h"

enum { LONGEST_CODE = 1 << 24, LARGEST_FRAME = 1 << 16 };

/* Without the global lock, each thread may run a copy of the code. */
static uintptr_t first_instruction(const py_frame *frame, const PyCodeObject *code) {
#ifdef Py_GIL_DISABLED
    if (frame->tlbc_index)
        return vmd_word((uintptr_t)code->co_tlbc + offsetof(_PyCodeArray, entries),
                        frame->tlbc_index * (ptrdiff_t)sizeof(char *));
#else
    (void)code;
#endif
    return (uintptr_t)frame_code(frame) + offsetof(PyCodeObject, co_code_adaptive);
}

static ptrdiff_t position_in(const py_frame *frame, const PyCodeObject *code) {
#if PYTHON_FROM(13)
    return (ptrdiff_t)((uintptr_t)frame->instr_ptr - first_instruction(frame, code)) >> 1;
#else
    return (ptrdiff_t)((uintptr_t)frame->prev_instr - first_instruction(frame, code)) >> 1;
#endif
}

static uint32_t line_at(const PyCodeObject *code, size_t position) {
    size_t size;
    uint8_t *table = bytes_of((py_object)code->co_linetable, &size);
    uint32_t *lines = table ? malloc((position + 1) * sizeof *lines) : NULL, line = 0;
    if (lines) {
        line_table_expand(table, size, (uint32_t)code->co_firstlineno, lines, position + 1);
        line = lines[position];
    }
    free(lines);
    free(table);
    return line;
}

/* A frame that has not begun is left out, as in Python's own tracebacks. */
static bool add_frame(py_stack *stack, uintptr_t address, const py_frame *frame) {
    PyCodeObject code;
    if (!has_type((py_object)frame_code(frame), "code") ||
        !vmd_read(&code, frame_code(frame), offsetof(PyCodeObject, co_code_adaptive)))
        return false;
    ptrdiff_t position = position_in(frame, &code);
    if (position < -1 || position >= code.ob_base.ob_size || position > LONGEST_CODE ||
        (unsigned)code.co_nlocalsplus > LARGEST_FRAME ||
        (unsigned)code.co_stacksize > LARGEST_FRAME)
        return false;
    if (position < code._co_firsttraceable && frame->owner != FRAME_OWNED_BY_GENERATOR)
        return true;
    position = Py_MAX(position, 0);
    vmd_frame shown = {string_of((py_object)code.co_qualname),
                       string_of((py_object)code.co_filename), line_at(&code, (size_t)position)};
    if (!shown.name || !shown.file)
        return false;
    VMD_ADD(&stack->frames, read_frame) =
        (read_frame){address,           (py_object)frame_code(frame),
                     (size_t)position,  code.co_nlocalsplus,
                     code.co_stacksize, shown};
    return true;
}

static bool read_header(py_frame *frame, uintptr_t address) {
    return vmd_read(frame, (const void *)address, offsetof(py_frame, localsplus));
}

typedef struct walk {
    py_stack *stack;
    uintptr_t start;
} walk;

static bool push_all(const py_stack *stack, bool is_sound) {
    VMD_EACH(read_frame, each, &stack->frames)
        vmd_push(each->shown);
    return is_sound;
}

static bool walk_thread(void *context) {
    const walk *self = context;
#if PYTHON_FROM(13)
    uintptr_t address = VMD_FIELD(self->start, PyThreadState, current_frame);
#else
    uintptr_t address =
        VMD_FIELD(VMD_FIELD(self->start, PyThreadState, cframe), _PyCFrame, current_frame);
#endif
    self->stack->frames.count = 0;
    py_frame frame;
    for (int steps = 0; address && self->stack->frames.count < VMD_MOST_FRAMES; steps++) {
        if (steps == 3 * VMD_MOST_FRAMES || !read_header(&frame, address) ||
            (!frame_is_shim(&frame) && !add_frame(self->stack, address, &frame)))
            return push_all(self->stack, false);
        address = (uintptr_t)frame.previous;
        /* A generator that has just yielded has forgotten its caller. */
        if (!address && frame.owner == FRAME_OWNED_BY_GENERATOR && PYTHON_FROM(12))
            return push_all(self->stack, false);
    }
    return push_all(self->stack, true);
}

void frames_read_thread(py_stack *stack, uintptr_t thread_state) {
    vmd_walk(&stack->shown, walk_thread, &(walk){stack, thread_state});
}

int frames_state_of(py_object coroutine) {
    int8_t state;
    return VMD_READ(state, coroutine + offsetof(PyGenObject, gi_frame_state)) ? state
                                                                              : FRAME_CLEARED;
}

uintptr_t frames_address_in(py_object coroutine) {
    return coroutine + offsetof(PyGenObject, gi_iframe);
}

/* What a suspended coroutine awaits is at the top of its stack. From 3.15 an index follows it. */
static py_object awaited_in(uintptr_t address, const py_frame *frame) {
#if PYTHON_FROM(14)
    (void)address;
    uintptr_t top = (uintptr_t)frame->stackpointer;
#else
    uintptr_t top = address + offsetof(py_frame, localsplus) + frame->stacktop * sizeof(PyObject *);
#endif
    py_object awaited =
        (py_object)slot_object(vmd_word(top, -(PYTHON_FROM(15) ? 2 : 1) * (ptrdiff_t)sizeof top));
    return has_type(awaited, "coroutine_wrapper async_generator_asend async_generator_athrow")
               ? vmd_word(awaited, sizeof(PyObject))
               : awaited;
}

static bool walk_coroutine(void *context) {
    const walk *self = context;
    vmd_list *frames = &self->stack->frames;
    bool is_sound = true;
    frames->count = 0;
    for (py_object each = self->start; is_sound && frames->count < VMD_MOST_FRAMES &&
                                       has_type(each, "coroutine generator async_generator");) {
        py_frame frame;
        int state = frames_state_of(each);
        is_sound = state < FRAME_EXECUTING && read_header(&frame, frames_address_in(each)) &&
                   frame.owner == FRAME_OWNED_BY_GENERATOR &&
                   add_frame(self->stack, frames_address_in(each), &frame);
        each = is_sound && state != FRAME_CREATED ? awaited_in(frames_address_in(each), &frame) : 0;
    }
    /* The yield itself has a handler of its own, whose depth takes in a block not yet entered. From
     * 3.13 the position is past it already. */
    VMD_EACH(read_frame, each, frames)
        each->position += !PYTHON_FROM(13);
    read_frame *all = frames->items;
    for (size_t i = 0; i < frames->count / 2; i++) {
        read_frame outer = all[i];
        all[i] = all[frames->count - 1 - i];
        all[frames->count - 1 - i] = outer;
    }
    return push_all(self->stack, is_sound);
}

void frames_read_coroutine(py_stack *stack, py_object coroutine) {
    vmd_walk(&stack->shown, walk_coroutine, &(walk){stack, coroutine});
}

py_object frames_slot(const read_frame *frame, int index) {
    return (py_object)slot_object(vmd_word(frame->address + offsetof(py_frame, localsplus),
                                           index * (ptrdiff_t)sizeof(PyObject *)));
}

py_object frames_self(const read_frame *frame) {
    py_object self = frames_slot(frame, 0);
    return has_type(self, "cell") ? VMD_FIELD(self, PyCellObject, ob_ref) : self;
}

/* The table of exceptions has the depth to which a handler would cut the stack. An entry is four
 * numbers, six bits to a byte: start, length, handler, and twice that depth plus a flag. */
int frames_live_values(const read_frame *frame) {
    size_t size, entry[4] = {0}, count = 0, depth = 0;
    uint8_t *table = bytes_of(VMD_FIELD(frame->code, PyCodeObject, co_exceptiontable), &size);
    for (size_t at = 0; at < size; at++) {
        entry[count] = entry[count] << 6 | (table[at] & 0x3f);
        if (table[at] & 0x40 || ++count < 4)
            continue;
        if (frame->position - entry[0] < entry[1])
            depth = entry[3] >> 1;
        memset(entry, 0, sizeof entry);
        count = 0;
    }
    free(table);
    return depth <= (size_t)frame->stack_size ? (int)depth : 0;
}

const read_frame *frames_match(const py_stack *stack, size_t index, const char *file,
                               const char *names) {
    if (index >= stack->frames.count)
        return NULL;
    const read_frame *frame = (const read_frame *)stack->frames.items + index;
    size_t length = strlen(frame->shown.file), ending = strlen(file);
    return length >= ending && !strcmp(frame->shown.file + length - ending, file) &&
                   vmd_is(frame->shown.name, names)
               ? frame
               : NULL;
}
