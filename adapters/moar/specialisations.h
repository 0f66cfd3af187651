/* The lines and inlined routines of specialised code.
 *
 * The VM keeps no lines for such code, so the adapter follows each instruction through the
 * specialiser. A place in machine code is first turned into one in the specialised bytecode. */
#ifndef VMSCOPE_MOAR_SPECIALISATIONS_H
#define VMSCOPE_MOAR_SPECIALISATIONS_H

#include "tags.h"

/* What holds from `offset` in the bytecode up to the next mark. */
typedef struct mark {
    uint32_t offset;
    uint32_t value;
} mark;

typedef struct marks {
    mark *rows;
    uint32_t count, capacity;
} marks;

typedef struct inlined_code {
    uint32_t start, end;
    vms_fn fn;
    uint32_t call_line; /* In the routine that calls it. */
} inlined_code;

typedef struct specialisation {
    struct specialisation *next;
    uint32_t tag;
    uintptr_t start; /* Of the code that runs: machine code if there is any, or else bytecode. */
    size_t size;
    bool is_compiled;
    marks lines;   /* The line in the innermost routine. */
    marks anchors; /* The offset in machine code, where the JIT has a label. */
    marks guards;  /* Unordered. `offset` is a deopt index, and `value` its opcode and slot. */
    uint32_t inline_count;
    inlined_code inlines[]; /* Each comes before those that hold it. */
} specialisation;

extern tag_table specialisations;

static inline const specialisation *specialisation_of(const MVMSpeshCandidate *candidate) {
    return candidate ? tags_find(&specialisations, *tag_of_candidate(candidate)) : NULL;
}

/* The offset in bytecode for an address in the code that runs. Between two of the JIT's labels it
 * is in proportion. Both are safe in signal handlers. */
uint32_t specialisation_offset(const specialisation *special, uintptr_t address);
uint32_t specialisation_line(const specialisation *special, uint32_t offset);

/* The index of the innermost inline at `offset`, from `first` on; or else their number. */
static inline uint32_t specialisation_inline_at(const specialisation *special, uint32_t first,
                                                uint32_t offset) {
    while (first < special->inline_count &&
           (offset < special->inlines[first].start || offset >= special->inlines[first].end))
        first++;
    return first;
}

void specialisations_free(specialisation *list);

#endif
