/* Python strings as UTF-8, without allocating or running anything in the interpreter. */
#ifndef VMSCOPE_PYTHON_TEXT_H
#define VMSCOPE_PYTHON_TEXT_H

#include "cpython.h"

/* Copies memory, and is false if it could not. For memory that may have been freed, pass vms_read.
 */
typedef bool memory_reader(void *into, const void *from, size_t size);

/* The memory_reader for a thread that holds the global lock. */
bool read_directly(void *into, const void *from, size_t size);

enum { TEXT_SIZE = 4097 };

/* Writes as much of `string` as fits. The surrogates that stand for undecodable bytes become those
 * bytes again. False if `string` could not be read, or is not a string. */
bool text_read(char buffer[TEXT_SIZE], const PyObject *string, memory_reader *read);

/* As text_read, for a C string and a buffer of `size` bytes. Safe in signal handlers. */
bool text_read_c(char *buffer, size_t size, const char *string, memory_reader *read);

#endif
