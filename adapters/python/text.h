/* Python strings as UTF-8, without allocating or running anything in the interpreter. */
#ifndef VMSCOPE_PYTHON_TEXT_H
#define VMSCOPE_PYTHON_TEXT_H

#include "peek.h"

enum { TEXT_SIZE = 4097 };

/* Writes as much of `string` as fits. The surrogates that stand for undecodable bytes become those
 * bytes again. False if `string` could not be read, or is not a string. */
bool text_read(char buffer[TEXT_SIZE], const PyObject *string, memory_reader *read);

#endif
