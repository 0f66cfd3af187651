/* The specialiser turns `next` or `last` in inlined code into a plain jump. That would leave the
 * inlined calls with no probe, so the jump is given one for each. For the specialiser's thread. */
#ifndef VMSCOPE_MOAR_JUMPS_H
#define VMSCOPE_MOAR_JUMPS_H

#include "session.h"

/* For each graph that goes into one specialisation, before it is optimised. */
void jumps_note_throws(const MVMSpeshGraph *graph);

/* For the whole, just before its code is generated. */
void jumps_add_exits(MVMThreadContext *tc, MVMSpeshGraph *graph);

#endif
