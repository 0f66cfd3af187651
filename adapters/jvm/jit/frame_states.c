#include "frame_states.h"

#include "../layout.h"
#include "../peek.h"
#include "vm_structs.h"

/* The VM's PcDesc. `scope` and `objects` are offsets among the scopes, and 0 is none. */
typedef struct pc_note {
    int32_t pc_offset;
    uint32_t scope, objects, flags;
} pc_note;

typedef struct debug_info {
    uintptr_t code, scopes, methods;
    const pc_note *notes, *notes_end;
} debug_info;

typedef struct number_stream {
    uintptr_t at;
    peeker reader;
} number_stream;

enum value_code {
    LOCATION,
    CONSTANT_INT,
    CONSTANT_OBJECT,
    CONSTANT_LONG,
    CONSTANT_DOUBLE,
    OBJECT,
    OBJECT_SEEN_BEFORE,
    BOX,
    MARKER,
    ONE_OF_SEVERAL_OBJECTS
};

enum { FREE_SEGMENT = 0xff, MOST_FRAMES = 1024, MOST_VALUES = 1 << 20 };

/* Each byte of a heap's segment map says how far to step back towards the start of its block. */
static uintptr_t nmethod_in_heap(uintptr_t heap, uintptr_t pc) {
    uintptr_t low = FIELD(uintptr_t, heap + layout.heap.memory, layout.heap.low);
    if (pc < low || pc >= FIELD(uintptr_t, heap + layout.heap.memory, layout.heap.high))
        return 0;
    uintptr_t steps = FIELD(uintptr_t, heap + layout.heap.segment_map, layout.heap.low);
    int shift = FIELD(int, heap, layout.heap.segment_shift);
    size_t segment = (pc - low) >> shift;
    for (uint8_t step; (step = FIELD(uint8_t, steps, segment)); segment -= step)
        if (step == FREE_SEGMENT || step > segment)
            return 0;
    return low + (segment << shift) + layout.heap.block_size;
}

static uintptr_t nmethod_at(uintptr_t pc) {
    uintptr_t list = FIELD(uintptr_t, vm_static_address("CodeCache", "_heaps"), 0), found = 0;
    for (int i = 0; !found && i < FIELD(int, list, 0); i++)
        found = nmethod_in_heap(FIELD(uintptr_t, FIELD(uintptr_t, list, 8), 8 * (size_t)i), pc);
    return found;
}

static debug_info debug_info_of(uintptr_t nmethod) {
    bool is_split = layout.nmethod.is_split;
    uintptr_t fixed = is_split ? FIELD(uintptr_t, nmethod, layout.nmethod.immutable_data) : nmethod;
    uintptr_t changing =
        is_split ? FIELD(uintptr_t, nmethod, layout.nmethod.mutable_data) : nmethod;
    return (debug_info){
        .code = is_split ? nmethod + FIELD(uint32_t, nmethod, layout.blob.code)
                         : FIELD(uintptr_t, nmethod, layout.blob.code),
        .scopes = is_split ? fixed + FIELD(uint32_t, nmethod, layout.nmethod.scopes)
                           : FIELD(uintptr_t, nmethod, layout.nmethod.scopes),
        .methods = changing + FIELD(uint32_t, nmethod, layout.nmethod.metadata),
        .notes = (const pc_note *)(fixed + FIELD(uint32_t, nmethod, layout.nmethod.places)),
        .notes_end =
            (const pc_note *)(fixed + FIELD(uint32_t, nmethod, layout.nmethod.places_end))};
}

static const pc_note *note_at(const debug_info *info, uintptr_t pc) {
    const pc_note *first = info->notes, *end = info->notes_end;
    intptr_t offset = (intptr_t)(pc - info->code);
    while (first < end) {
        const pc_note *middle = first + (end - first) / 2;
        if (middle->pc_offset == offset)
            return middle;
        if (middle->pc_offset < offset)
            first = middle + 1;
        else
            end = middle;
    }
    return NULL;
}

static uint32_t next_number(number_stream *stream) {
    return peek_packed(&stream->reader, &stream->at);
}

static void skip_numbers(number_stream *stream, int count) {
    while (count--)
        next_number(stream);
}

/* Reads one value, and returns how many more follow as its parts. */
static uint32_t read_value(number_stream *stream, frame_state *counts) {
    uint32_t code = next_number(stream);
    counts->constants += code >= CONSTANT_INT && code <= CONSTANT_DOUBLE;
    switch (code) {
    case MARKER:
        return 0;
    case LOCATION:
    case CONSTANT_INT:
    case CONSTANT_OBJECT:
    case OBJECT_SEEN_BEFORE:
        skip_numbers(stream, 1);
        return 0;
    case CONSTANT_LONG:
    case CONSTANT_DOUBLE:
        skip_numbers(stream, 2);
        return 0;
    case OBJECT:
    case BOX:
        skip_numbers(stream, 1);
        /* From 25 on, a flag tells real objects from the candidates of the next case. */
        counts->objects += layout.version == 17 || peek_number(&stream->reader, stream->at++, 1);
        skip_numbers(stream, 2); /* Its class, as a constant. */
        return next_number(stream);
    case ONE_OF_SEVERAL_OBJECTS:
        counts->objects++;
        skip_numbers(stream, 1);
        /* What chooses among them, and where the object is if it was allocated after all. */
        for (int part = 0; part < 2; part++) {
            stream->reader.has_failed |= next_number(stream) > CONSTANT_OBJECT;
            skip_numbers(stream, 1);
        }
        return next_number(stream);
    default:
        stream->reader.has_failed = true;
        return 0;
    }
}

static void count_values(number_stream *stream, const debug_info *info, uint32_t offset,
                         frame_state *counts) {
    if (!offset)
        return;
    stream->at = info->scopes + offset;
    uint64_t left = next_number(stream);
    counts->values += (uint32_t)left;
    for (; left && !stream->reader.has_failed; left--) {
        left += read_value(stream, counts);
        stream->reader.has_failed |= left > MOST_VALUES;
    }
}

/* Adds the frame whose scope is at `offset`, and returns the offset of its caller's. */
static uint32_t read_scope(number_stream *stream, const debug_info *info, uint32_t offset,
                           frame_state *state) {
    stream->at = info->scopes + offset;
    uint32_t caller = next_number(stream);
    size_t method = next_number(stream) - 1;
    int32_t bci = (int32_t)next_number(stream) - 1;
    uint32_t locals = next_number(stream);
    uint32_t operands = next_number(stream);
    count_values(stream, info, locals, state);
    count_values(stream, info, operands, state);
    if (stream->reader.has_failed)
        return 0;
    state->compiled = (vm_position){FIELD(uintptr_t, info->methods, method * sizeof(uintptr_t)),
                                    bci < 0 ? 0 : bci};
    if (!state->frames++)
        state->inner = state->compiled;
    return caller;
}

bool frame_state_read(uintptr_t pc, frame_state *state) {
    uintptr_t nmethod = nmethod_at(pc);
    if (!nmethod)
        return false;
    debug_info info = debug_info_of(nmethod);
    const pc_note *note = note_at(&info, pc);
    if (!note || !note->scope)
        return false;
    number_stream stream;
    peeker_reset(&stream.reader);
    frame_state pool = {0};
    count_values(&stream, &info, note->objects, &pool);
    *state = (frame_state){.level = FIELD(uint8_t, nmethod, layout.nmethod.level),
                           .objects = pool.objects};
    uint32_t scope = note->scope;
    while (scope && state->frames < MOST_FRAMES)
        scope = read_scope(&stream, &info, scope, state);
    return !scope && !stream.reader.has_failed &&
           state->compiled.method == FIELD(uintptr_t, nmethod, layout.nmethod.method);
}
