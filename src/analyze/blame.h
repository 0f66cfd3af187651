/* The line of the user's own code that answers for a stack. */
#ifndef VMSCOPE_ANALYZE_BLAME_H
#define VMSCOPE_ANALYZE_BLAME_H

#include "analyze/subtotals.h"
#include "read/model.h"

/* The innermost frame of the user's own. A stack that has none gives its innermost script frame,
 * or else its innermost frame. */
typedef struct blame {
    uint32_t function;
    uint32_t line;
    uint32_t callee; /* The library function or phase that this line called, or MODEL_NONE. */
    bool is_own;
} blame;

#define BLAME_NOTHING ((blame){MODEL_NONE, 0, MODEL_NONE, false})

/* One for each frame of the model, for g_free. */
blame *blame_frames(const model *profile);

/* These leave a key's `kind` and `cause_line` free. */
static inline subtotal_key blame_key(blame at) {
    return (subtotal_key){.function = at.function, .line = at.line, .cause_function = at.callee};
}

blame blame_of_key(const model *profile, subtotal_key key);

#endif
