#ifndef VMSCOPE_FORMAT_CRC32_H
#define VMSCOPE_FORMAT_CRC32_H

#include <stddef.h>
#include <stdint.h>

/* The checksum that zlib's crc32 gives. It is here because the recorder may use libc alone. */
uint32_t vms__crc32(const void *data, size_t size);

#endif
