/* Anonymous mappings. Any part of one may be unmapped, so their extents are kept in order. */
#ifndef VMSCOPE_RECORD_BLOCKS_MAPPINGS_H
#define VMSCOPE_RECORD_BLOCKS_MAPPINGS_H

#include "record/recording.h"

/* Forgets those of an earlier recording, and sends the calls of mmap here. The gate is closed. */
void vms__mappings_start(void);

/* For a call that is inside the gate. */
void vms__mappings_add(vms_recording *recording, uintptr_t start, size_t bytes);

#endif
