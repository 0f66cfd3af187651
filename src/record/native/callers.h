/* With calls, only a thread itself may add to its tree. So a sample carries the machine frames
 * inside the running call as a list, and the reader makes nodes of them. */
#ifndef VMSCOPE_RECORD_NATIVE_CALLERS_H
#define VMSCOPE_RECORD_NATIVE_CALLERS_H

#include <vmscope/samples.h>

#include "format/encode.h"

/* A number for `stack`, which is innermost first. It is 0 for an empty one, and if it cannot be
 * kept. */
uint32_t vms__callers_intern(const vms_location *stack, size_t depth);

/* Ends the open row with the list's length and its functions, innermost first. */
void vms__callers_write(vms__encoder *encoder, uint32_t list);

#endif
