#include "bytecode_copies.h"

#if FREE_THREADED

#include "codes.h"

enum { REMEMBERED_BITS = 12 };

ptrdiff_t bytecode_position(const PyCodeObject *code, int copy, ptrdiff_t offset) {
    const _PyCodeArray *copies;
    uintptr_t start;
    if (!copy)
        return offset;
    if (!vms_read(&copies, &code->co_tlbc, sizeof copies) ||
        !vms_read(&start, copies->entries + copy, sizeof start))
        return PTRDIFF_MAX;
    return offset - ((ptrdiff_t)(start - (uintptr_t)code->co_code_adaptive) >> 1);
}

/* Python may free a copy whose thread has ended, so an answer is trusted only while it fits. */
ptrdiff_t bytecode_position_quickly(const PyCodeObject *code, int copy, ptrdiff_t offset,
                                    size_t length) {
    static struct remembered {
        const PyCodeObject *code;
        int copy;
        uint64_t deaths;
        ptrdiff_t start;
    } table[1 << REMEMBERED_BITS];
    if (!copy)
        return offset;
    size_t hash = ((uintptr_t)code + (size_t)copy) * UINT64_C(0x9e3779b97f4a7c15);
    struct remembered *known = &table[hash >> (64 - REMEMBERED_BITS)];
    if (known->code == code && known->copy == copy && known->deaths == codes_deaths() &&
        (size_t)(offset - known->start) < length)
        return offset - known->start;
    ptrdiff_t position = bytecode_position(code, copy, offset);
    if ((size_t)position < length)
        *known = (struct remembered){code, copy, codes_deaths(), offset - position};
    return position;
}

#endif
