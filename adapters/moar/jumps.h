/* The specialiser turns `next` or `last` in inlined code into a plain jump. Nothing would then
 * report that the inlined calls have ended, so the jump is given a profiling instruction for each.
 * For the specialiser's thread. */
#ifndef VMSCOPE_MOAR_JUMPS_H
#define VMSCOPE_MOAR_JUMPS_H

#include "session.h"

/* For each graph that goes into one specialisation, before it is optimised. */
void jumps_note_throws(const MVMSpeshGraph *graph);

/* For the whole specialisation, just before its code is generated. */
void jumps_add_exits(MVMThreadContext *tc, MVMSpeshGraph *graph);

#endif
