/* Finds the piece of generated code at an address. The VM never unmaps its code heaps, so these
 * functions cannot fault, though code that is on no stack may be replaced at any time. All but
 * code_heap_open are safe in signal handlers. */
#ifndef VMH_CODE_HEAP_H
#define VMH_CODE_HEAP_H

#include "layout.h"

/* Any thread may call this once the VM has run Java code. Until then no address has any code. */
void code_heap_open(void);

bool code_heap_contains(uintptr_t address);
bool code_is_interpreter(uintptr_t address);

/* True for the address that Java code returns to when the VM or native code has called it. */
bool code_is_entry_return(uintptr_t address);

/* The CodeBlob that holds `address`, or 0. Its header, and 16 bytes at `address`, can be read. */
uintptr_t code_blob_at(uintptr_t address);

/* True for an nmethod: a compiled method, or the wrapper of a native one. */
static inline bool blob_is_method(uintptr_t blob) {
    return FIELD(uint16_t, blob, layout.blob.header_size) == layout.nmethod.size;
}

/* The address that a field stands for, whether this VM keeps it whole or as an offset. */
static inline uintptr_t blob_address(uintptr_t blob, size_t field) {
    return layout.nmethod.is_split ? blob + FIELD(int32_t, blob, field)
                                   : FIELD(uintptr_t, blob, field);
}

static inline uint32_t blob_compile_id(uintptr_t blob) {
    return FIELD(uint32_t, blob, layout.nmethod.compile_id);
}

#endif
