/* Blame gives the cost of a stack to the innermost line of the user's own code on it. */
#ifndef VMSCOPE_ANALYZE_BLAME_H
#define VMSCOPE_ANALYZE_BLAME_H

#include "analyze/subtotals.h"
#include "read/model.h"

/* A frame's `blamed` and `callee`, spelled out. */
typedef struct blame {
    uint32_t function;
    uint32_t line;
    uint32_t callee; /* The library function or phase that this line called, or MODEL_NONE. */
    bool is_own;
} blame;

#define BLAME_NOTHING ((blame){MODEL_NONE, 0, MODEL_NONE, false})

/* BLAME_NOTHING for MODEL_NONE. */
blame blame_of_frame(const model *profile, uint32_t frame);

/* Convert between a blame and a key for subtotals. The caller may use the key's `kind` and
 * `cause_line` for its own ends. */
static inline subtotal_key blame_key(blame at) {
    return (subtotal_key){.function = at.function, .line = at.line, .cause_function = at.callee};
}

blame blame_of_key(const model *profile, subtotal_key key);

#endif
