/* Type feedback: the classes of the arguments of Python functions. Needs the global lock. */
#ifndef VMSCOPE_PYTHON_ARGUMENTS_H
#define VMSCOPE_PYTHON_ARGUMENTS_H

#include "codes.h"

/* Observes a frame that is starting. Past the limit it checks one call in about 64, and starts
 * again for an argument that has a new class. False if the function has nothing to observe. */
bool arguments_observe(code_record *record, const py_frame *frame);

void arguments_release(code_record *record);

/* How many values a starting frame was given, defaults included. */
uint32_t arguments_count(const py_frame *frame);

#endif
