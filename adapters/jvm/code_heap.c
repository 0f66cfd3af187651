#include "code_heap.h"

#include "jit/vm_structs.h"

enum { MOST_HEAPS = 4, FREE_SEGMENT = 0xff, LONGEST_INSTRUCTION = 16 };

/* The heaps are published by their count. */
static struct {
    uintptr_t heaps[MOST_HEAPS];
    int count;
    uintptr_t interpreter, interpreter_size, entry_return;
} code;

static uintptr_t static_word(const char *type, const char *field) {
    const uintptr_t *address = vm_static_address(type, field);
    return address ? *address : 0;
}

void code_heap_open(void) {
    uintptr_t heaps = static_word("CodeCache", "_heaps");
    uintptr_t interpreter = static_word("AbstractInterpreter", "_code");
    ptrdiff_t length = vm_field_offset("GrowableArrayBase", "_len");
    ptrdiff_t items = vm_field_offset("GrowableArray<int>", "_data");
    ptrdiff_t start = vm_field_offset("StubQueue", "_stub_buffer");
    ptrdiff_t size = vm_field_offset("StubQueue", "_buffer_limit");
    if (code.count || !layout.is_usable || !heaps || !interpreter ||
        (length | items | start | size) < 0)
        return;
    code.interpreter = FIELD(uintptr_t, interpreter, start);
    code.interpreter_size = FIELD(uint32_t, interpreter, size);
    code.entry_return = static_word("StubRoutines", "_call_stub_return_address");
    int count = 0;
    for (; count < FIELD(int, heaps, length) && count < MOST_HEAPS; count++)
        code.heaps[count] = FIELD(uintptr_t, FIELD(uintptr_t, heaps, items), count * sizeof heaps);
    __atomic_store_n(&code.count, count, __ATOMIC_RELEASE);
}

static uintptr_t heap_at(uintptr_t address) {
    for (int i = __atomic_load_n(&code.count, __ATOMIC_ACQUIRE); i-- > 0;) {
        uintptr_t memory = code.heaps[i] + layout.heap.memory;
        if (address >= FIELD(uintptr_t, memory, layout.heap.low) &&
            address < FIELD(uintptr_t, memory, layout.heap.high))
            return code.heaps[i];
    }
    return 0;
}

bool code_heap_contains(uintptr_t address) { return heap_at(address) != 0; }

bool code_is_interpreter(uintptr_t address) {
    return address - code.interpreter < code.interpreter_size;
}

bool code_is_entry_return(uintptr_t address) { return address == code.entry_return; }

/* A heap has a byte for each segment, which says how far to go back towards the block's first. */
uintptr_t code_blob_at(uintptr_t address) {
    uintptr_t heap = heap_at(address);
    if (!heap)
        return 0;
    uintptr_t low = FIELD(uintptr_t, heap + layout.heap.memory, layout.heap.low);
    uintptr_t high = FIELD(uintptr_t, heap + layout.heap.memory, layout.heap.high);
    uintptr_t map = FIELD(uintptr_t, heap + layout.heap.segment_map, layout.heap.low);
    int shift = FIELD(int, heap, layout.heap.segment_shift);
    size_t segment = (address - low) >> shift;
    if (map + segment >= FIELD(uintptr_t, heap + layout.heap.segment_map, layout.heap.high))
        return 0;
    for (uint8_t step; (step = FIELD(uint8_t, map, segment)); segment -= step)
        if (step == FREE_SEGMENT || step > segment)
            return 0;
    uintptr_t block = low + (segment << shift), blob = block + layout.heap.block_size;
    if (blob + layout.nmethod.size > high || address + LONGEST_INSTRUCTION > high ||
        !FIELD(uint8_t, block, layout.heap.block_is_used))
        return 0;
    return address - blob < FIELD(uint32_t, blob, layout.blob.size) ? blob : 0;
}
