/* What the rules know about the code on a stack. */
#ifndef VMSCOPE_ANALYZE_FINDINGS_CODE_H
#define VMSCOPE_ANALYZE_FINDINGS_CODE_H

#include "read/model.h"

typedef enum code_trait {
    CODE_OWN = 1 << 0,      /* The user's script code. */
    CODE_JOINS = 1 << 1,    /* Waits for a thread to end. */
    CODE_LISTENS = 1 << 2,  /* Waits for news from another thread or worker. */
    CODE_SPAWNS = 1 << 3,   /* Runs another program, or waits for one. */
    CODE_SLEEPS = 1 << 4,   /* Waits for a timer or a signal. */
    CODE_POLLS = 1 << 5,    /* Waits for any of several descriptors. */
    CODE_DATABASE = 1 << 6, /* Is part of a database library. */
    CODE_QUERIES = 1 << 7,  /* Is called once for each query. */
    CODE_COLLECTS = 1 << 8  /* Is the collector. */
} code_trait;

typedef struct frame_facts {
    uint32_t own;    /* As model_own_frame gives it, but MODEL_NONE for a launcher script. */
    uint32_t traits; /* The CODE_ flags of the frames between `own` and this one. */
} frame_facts;

typedef struct known_code {
    uint32_t *traits;    /* The CODE_ flags of each function. */
    frame_facts *frames; /* For each frame, and so for each node. */
} known_code;

known_code known_code_of(const model *profile);
void known_code_clear(known_code *code);

#endif
