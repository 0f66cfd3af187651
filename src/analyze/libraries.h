/* How much of each line's CPU time went to machine code outside the VM. */
#ifndef VMSCOPE_ANALYZE_LIBRARIES_H
#define VMSCOPE_ANALYZE_LIBRARIES_H

#include "analyze/subtotals.h"
#include "read/model.h"

/* CPU time in the first sum, most first. A key is the innermost script frame's function and line,
 * with the library's file name as its text. MODEL_NONE asks for the lines of all functions. */
subtotals libraries_by_line(const model *profile, uint32_t function);

#endif
