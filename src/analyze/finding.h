/* One problem that a rule has found in a profile, with advice on it. */
#ifndef VMSCOPE_ANALYZE_FINDING_H
#define VMSCOPE_ANALYZE_FINDING_H

#include "read/model.h"

/* The texts hold the profiled program's own bytes, like those of a model. */
typedef struct finding {
    const char *rule;  /* Such as "heap-growth". Scripts depend on these names. */
    uint32_t function; /* MODEL_NONE if it concerns the whole run. */
    uint32_t line;     /* In `function`, or 0 if no line stands out. */
    double share;      /* From 0 to 1, of the whole that `what` names; NAN if there is none. */
    uint32_t process;  /* MODEL_NONE unless it concerns one process. */
    uint64_t amount;   /* The main figure of `what`, in `unit`; or MODEL_UNKNOWN. */
    model_unit unit;
    double weight; /* How much it matters, for the order alone. */
    char *what;    /* Whole sentences, which give the figures. */
    char *where;   /* "file:line", or NULL. */
    char *advice;  /* What to try, in whole sentences. */
} finding;

#endif
