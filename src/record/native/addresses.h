/* Ids for machine code. Each instruction that is seen is a function of its own, named by its
 * library and the offset of the function that it is in. The command finds the real names later. */
#ifndef VMSCOPE_RECORD_NATIVE_ADDRESSES_H
#define VMSCOPE_RECORD_NATIVE_ADDRESSES_H

#include "format/encode.h"
#include "os/unwind.h"

/* For a frame that has a module. */
vms_fn vms__address_fn(const vms__machine_frame *frame);

/* The name of the module's file, without its folders. */
vms_label vms__module_label(const vms__module *module);

/* What vms_fn_runs_at has said, or 0. Needs the registry lock. */
uintptr_t vms__address_of_fn(vms_fn fn);

/* Makes the next write start from the first address again. */
void vms__addresses_begin(void);
void vms__addresses_write(vms__encoder *encoder);

#endif
