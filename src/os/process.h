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

/* Opens the source of the next function, on one of the program's threads, and after each fork. */
void vms__resident_bytes_open(vms__file *source);

/* Resident memory in bytes, or VMS_UNKNOWN. */
uint64_t vms__resident_bytes(vms__file *source);

/* The most resident memory that the process has had, in bytes, also before an exec; or 0. */
uint64_t vms__record_resident_bytes(void);

#endif
