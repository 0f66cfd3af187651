/* Reads a compiled method's debug information: which methods were inlined at an instruction, and at
 * which bytecode each of them stands. Not for signal handlers. */
#ifndef VMH_SCOPES_H
#define VMH_SCOPES_H

#include <stddef.h>
#include <stdint.h>

/* A PcDesc. They are sorted, and each covers the instructions that end at or before its offset. */
typedef struct code_place {
    int32_t offset, scope, objects, flags;
} code_place;

typedef struct debug_info {
    uintptr_t places, places_end, scopes, metadata;
} debug_info;

/* Only the nmethod itself is sure to be mapped, so read these with safe_reader.h. */
debug_info debug_info_of(uintptr_t blob);

typedef struct code_scope {
    uintptr_t method;
    int32_t index; /* Of the bytecode. Negative at the method's entry, or if it is not known. */
} code_scope;

enum { MOST_SCOPES = 128 };

/* Fills `scopes`, innermost first, and gives their number. The last is the compiled method itself.
 * An address of 0 stands for its entry. The result is 0 if `blob` no longer holds the compilation
 * with that id. */
size_t scopes_at(uintptr_t blob, uint32_t compile_id, uintptr_t address,
                 code_scope scopes[static MOST_SCOPES]);

#endif
