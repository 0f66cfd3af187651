/* Mends the bytecode into which the VM has put its profiling instructions. */
#ifndef VMSCOPE_MOAR_INSTRUMENT_H
#define VMSCOPE_MOAR_INSTRUMENT_H

#include "session.h"

/* For a graph whose code is about to be generated. Does nothing unless the VM is instrumenting. */
void instrument_mend_graph(MVMThreadContext *tc, MVMSpeshGraph *graph);

/* For a graph whose code has just been generated. False unless the VM is instrumenting it. */
bool instrument_take_graph(const MVMSpeshGraph *graph, uint32_t bytecode_size);

#endif
