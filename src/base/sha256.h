/* SHA-256, as FIPS 180-4 defines it, for the recorder, which has only libc. */
#ifndef VMSCOPE_BASE_SHA256_H
#define VMSCOPE_BASE_SHA256_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VMS__SHA256_SIZE = 32 };

typedef struct vms__sha256 {
    uint32_t state[8];
    uint64_t size;
    uint8_t block[64];
    bool uses_sha_instructions; /* The processor's own, which are several times as fast. */
} vms__sha256;

vms__sha256 vms__sha256_begin(void);
void vms__sha256_add(vms__sha256 *hash, const void *bytes, size_t size);
void vms__sha256_end(vms__sha256 *hash, uint8_t digest[VMS__SHA256_SIZE]);

#endif
