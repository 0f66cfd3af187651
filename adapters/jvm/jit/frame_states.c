#include "frame_states.h"

#include "../code_heap.h"
#include "../safe_reader.h"

typedef struct number_stream {
    uintptr_t at;
    safe_reader reader;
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

enum { MOST_FRAMES = 1024, MOST_VALUES = 1 << 20 };

static const code_place *place_at(const debug_info *info, intptr_t offset) {
    const code_place *first = (const void *)info->places, *end = (const void *)info->places_end;
    while (first < end) {
        const code_place *middle = first + (end - first) / 2;
        if (middle->offset == offset)
            return middle;
        if (middle->offset < offset)
            first = middle + 1;
        else
            end = middle;
    }
    return NULL;
}

static uint32_t next_number(number_stream *stream) {
    return safe_read_packed(&stream->reader, &stream->at);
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
        counts->objects +=
            layout.version == 17 || safe_read_number(&stream->reader, stream->at++, 1);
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
    state->compiled = (code_scope){FIELD(uintptr_t, info->metadata, method * sizeof(uintptr_t)),
                                   bci < 0 ? 0 : bci};
    if (!state->frames++)
        state->inner = state->compiled;
    return caller;
}

bool frame_state_read(uintptr_t pc, frame_state *state) {
    /* A frame can be invalidated before the VM has finished starting. */
    if (!code_heap_contains(pc))
        code_heap_open();
    uintptr_t nmethod = code_blob_at(pc);
    if (!nmethod || !blob_is_method(nmethod))
        return false;
    debug_info info = debug_info_of(nmethod);
    const code_place *place =
        place_at(&info, (intptr_t)(pc - blob_address(nmethod, layout.blob.code)));
    if (!place || !place->scope)
        return false;
    number_stream stream;
    safe_reader_reset(&stream.reader);
    frame_state pool = {0};
    count_values(&stream, &info, (uint32_t)place->objects, &pool);
    *state = (frame_state){.level = FIELD(uint8_t, nmethod, layout.nmethod.level),
                           .objects = pool.objects};
    uint32_t scope = (uint32_t)place->scope;
    while (scope && state->frames < MOST_FRAMES)
        scope = read_scope(&stream, &info, scope, state);
    return !scope && !stream.reader.has_failed &&
           state->compiled.method == FIELD(uintptr_t, nmethod, layout.nmethod.method);
}
