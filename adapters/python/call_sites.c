#include "call_sites.h"

#include "codes.h"
#include "opcodes.h"

enum { UNKNOWN_DEPTH = -1, MOST_TARGETS = 48, CHUNK = 256, REMEMBERED = 1024 };

/* Reads an array of bytes forwards, in few system calls. */
typedef struct {
    const uint8_t *bytes;
    size_t size, start, end;
    uint8_t chunk[CHUNK];
} byte_stream;

/* -1 past the end, or if the memory has gone. */
static int byte_at(byte_stream *stream, size_t at) {
    if (at >= stream->end) {
        size_t count = Py_MIN(stream->size - at, (size_t)CHUNK);
        if (at >= stream->size || !vms_read(stream->chunk, stream->bytes + at, count))
            return -1;
        stream->start = at;
        stream->end = at + count;
    }
    return stream->chunk[at - stream->start];
}

/* One pass over the code, as far as `goal`. A block that nothing before it leads to, or whose
 * target found no room, has no known depth. */
typedef struct {
    int at, goal;
    int target_count;
    struct {
        int position, depth;
    } targets[MOST_TARGETS];
} pass;

static void add_target(pass *scan, int position, int depth) {
    if (position > scan->goal)
        return;
    int room = scan->target_count;
    for (int i = 0; i < scan->target_count; i++) {
        if (scan->targets[i].position == position)
            return;
        if (scan->targets[i].position < scan->at)
            room = i;
    }
    if (room == MOST_TARGETS)
        return;
    scan->targets[room].position = position;
    scan->targets[room].depth = depth;
    scan->target_count = Py_MAX(scan->target_count, room + 1);
}

static int depth_of_target(const pass *scan) {
    for (int i = 0; i < scan->target_count; i++)
        if (scan->targets[i].position == scan->at)
            return scan->targets[i].depth;
    return UNKNOWN_DEPTH;
}

/* An entry of the exception table is four numbers, each in groups of six bits: start, length,
 * handler, and the depth with a bit for whether the failing position is pushed too. */
static void add_handlers(pass *scan, const PyBytesObject *table) {
    const int more = 0x40, bits = 0x3f, longest = 0xffffff;
    byte_stream stream = {.bytes = (const uint8_t *)table->ob_sval};
    if (!vms_read(&stream.size, &table->ob_base.ob_size, sizeof stream.size))
        return;
    int numbers[4] = {0}, field = 0, byte;
    for (size_t at = 0; (byte = byte_at(&stream, at)) >= 0; at++) {
        numbers[field] = (numbers[field] & longest) << 6 | (byte & bits);
        if (byte & more || ++field < 4)
            continue;
        add_target(scan, numbers[2], (numbers[3] >> 1) + (numbers[3] & 1) + 1);
        memset(numbers, 0, sizeof numbers);
        field = 0;
    }
}

static int depth_after(int depth, int base, int argument, bool jumping) {
    /* Whoever resumes the new generator pushes a value, which only some versions count here. */
    if (base == RETURN_GENERATOR)
        return 1;
    int effect = PyCompile_OpcodeStackEffectWithJump(base, argument, jumping);
    return depth < 0 || effect == PY_INVALID_STACK_EFFECT ? UNKNOWN_DEPTH : depth + effect;
}

/* A call's result takes the place of the first of its slots. */
static bool describe(const PyCodeObject *header, int base, int argument, int depth_after_call,
                     call_site *site) {
    int first = depth_after_call - 1;
#if !PYTHON_FROM(12)
    first -= base == PRECALL;
#endif
    if (first < 0 || first + 2 > header->co_stacksize ||
        header->co_nlocalsplus + first > UINT16_MAX)
        return false;
    site->slot = (uint16_t)(header->co_nlocalsplus + first);
    site->arguments = base == CALL_FUNCTION_EX ? 0 : (uint8_t)Py_MIN(argument, UINT8_MAX);
    return true;
}

static bool analyse(const PyCodeObject *code, int position, call_site *site) {
    PyCodeObject header;
    if (!codes_read_header(&header, code) || position >= header.ob_base.ob_size)
        return false;
    pass scan = {.goal = position};
    add_handlers(&scan, (const PyBytesObject *)header.co_exceptiontable);
    byte_stream stream = {.bytes = (const uint8_t *)code->co_code_adaptive,
                          .size = 2 * ((size_t)position + 1)};
    for (int depth = 0, argument = 0; scan.at <= position;) {
        int opcode = byte_at(&stream, 2 * (size_t)scan.at);
        if (opcode < 0 || !opcodes[opcode].base)
            return false;
        const opcode_facts *facts = &opcodes[opcode];
        argument = (argument & 0xffff) << 8 | (uint8_t)byte_at(&stream, 2 * (size_t)scan.at + 1);
        if (depth < 0)
            depth = depth_of_target(&scan);
        int next = scan.at + 1 + facts->caches;
        if (facts->jumps_forward && depth >= 0)
            add_target(&scan, next + argument, depth_after(depth, facts->base, argument, true));
        depth =
            facts->ends_block ? UNKNOWN_DEPTH : depth_after(depth, facts->base, argument, false);
        if (scan.at == position)
            return facts->calls && describe(&header, facts->base, argument, depth, site);
        if (facts->base != EXTENDED_ARG)
            argument = 0;
        scan.at = next;
    }
    return false;
}

/* The pass takes a time that grows with the code, so answers are kept, each in one word that any
 * handler may replace (relaxed): 39 bits of a hash, whether there is a site, and the site. The hash
 * covers the number of code objects that have died, since another may have come to this address. */
static uint64_t remembered[REMEMBERED];

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 29;
}

bool call_site_at(const PyCodeObject *code, ptrdiff_t position, call_site *site) {
    const int site_bits = 25;
    uint8_t opcode;
    if (position < 0 || position > INT32_MAX / 2 ||
        !vms_read(&opcode, code->co_code_adaptive + 2 * position, 1) || !opcodes[opcode].calls)
        return false;
    uint64_t hash = mix(mix(mix(0, (uintptr_t)code), (uint64_t)position), codes_deaths());
    uint64_t *place = &remembered[hash % REMEMBERED];
    uint64_t answer = __atomic_load_n(place, __ATOMIC_RELAXED);
    if (answer >> site_bits != hash >> site_bits) {
        answer = hash >> site_bits << site_bits;
        if (analyse(code, (int)position, site))
            answer |= 1U << 24 | (uint32_t)site->arguments << 16 | site->slot;
        __atomic_store_n(place, answer, __ATOMIC_RELAXED);
    }
    *site = (call_site){(uint16_t)answer, (uint8_t)(answer >> 16)};
    return answer >> 24 & 1;
}
