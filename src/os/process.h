/* Facts about the running process. */
#ifndef VMSCOPE_OS_PROCESS_H
#define VMSCOPE_OS_PROCESS_H

#include <stddef.h>
#include <stdint.h>

#include "os/file.h"

/* Never 0. */
uint64_t vms__random_id(void);

/* The arguments, separated by NUL bytes and cut to fit. Returns their size. */
size_t vms__command_line(char *buffer, size_t capacity);

/* Resident memory in bytes, or VMS_UNKNOWN. `source` starts closed and stays open between calls, so
 * that no descriptor comes and goes behind the program's back. Close it after a fork. */
uint64_t vms__resident_bytes(vms__file *source);

/* The most resident memory that the process has had, in bytes, also before an exec; or 0. */
uint64_t vms__record_resident_bytes(void);

/* Names the code at `address` by its symbol, or by its library and offset. */
void vms__symbol_name(const void *address, char *name, size_t capacity);

#endif
