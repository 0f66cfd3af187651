/* The recorder's side of type observations. Call these without the registry lock. */
#ifndef VMSCOPE_RECORD_FEEDBACK_OBSERVATIONS_H
#define VMSCOPE_RECORD_FEEDBACK_OBSERVATIONS_H

#include <vmscope/memory.h>

#include "format/encode.h"

/* Starts a stream, which needs every definition again. */
void vms__observations_begin(void);

/* Makes the next write define every observation again, for a stream that has lost some. */
void vms__observations_repeat(void);

/* Writes the definitions that the stream lacks. */
void vms__observations_write(vms__encoder *encoder);

/* The part of vms_visit_pointers that deals with classes. */
void vms__observations_visit(uintptr_t (*visit)(void *context, uintptr_t pointer,
                                                vms_pointer_role role),
                             void *context);

#endif
