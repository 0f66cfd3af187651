/* The adapter's record of each static frame, made just before its first call. A walk reads these,
 * and so needs no string of the VM's. */
#ifndef VMSCOPE_MOAR_CODES_H
#define VMSCOPE_MOAR_CODES_H

#include "tags.h"

/* A row of a static frame's table of lines, as in a bytecode file. */
typedef struct __attribute__((packed)) annotation {
    uint32_t offset, file, line;
} annotation;

typedef struct code {
    /* 0 for Rakudo's launcher and compiler, which no profile shows. The routine through which the
     * compiler is entered has session.compile_phase. */
    vms_fn fn;
    bool awaits_work; /* It is part of the thread pool. */
    const MVMuint8 *bytecode;
    uint32_t bytecode_size;
    uint32_t annotation_count;
    const annotation *annotations;
    struct specialisation *specialisations; /* A list. The specialiser's thread adds to it. */
} code;

extern tag_table codes;
extern _Atomic uint64_t codes_freed;

static inline code *code_of(const MVMStaticFrame *frame) {
    return tags_find(&codes, *tag_of_frame(frame));
}

/* A bit for each function that is built into Rakudo, and so has no source to show. */
enum { MOST_FUNCTIONS = 1 << 24 };
extern _Atomic uint8_t codes_built_in[MOST_FUNCTIONS / 8];

static inline bool code_is_built_in(vms_fn fn) { return codes_built_in[fn / 8] >> fn % 8 & 1; }

/* The `fn` of the frame's record. It is read from the frame's padding, which spares every call two
 * misses of the cache. */
static inline vms_fn code_fn_of(const MVMStaticFrame *frame) {
    return *tag_of_frame(frame) ? tag_of_frame(frame)[-1] >> 8 : VMS_FN_UNKNOWN;
}

/* The record of a frame that is about to be called for the first time, or NULL. */
code *codes_meet(MVMThreadContext *tc, MVMStaticFrame *frame);

/* The row that covers `offset`, or NULL if there are none. Safe in signal handlers. */
const annotation *code_annotation(const code *routine, uint32_t offset);

static inline uint32_t code_line(const code *routine, uint32_t offset) {
    const annotation *found = routine ? code_annotation(routine, offset) : NULL;
    return found ? found->line : 0;
}

#endif
