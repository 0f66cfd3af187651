#ifndef VMSCOPE_RECORD_NAMES_NAMES_H
#define VMSCOPE_RECORD_NAMES_NAMES_H

#include <vmscope/names.h>

#include "format/encode.h"

enum { VMS__MAX_NAMES = 1 << 21, VMS__MAX_TIERS = 64 };

/* Makes every name due to be written, for a stream that is new or has lost them. */
void vms__names_begin(void);

/* Writes the functions, labels and tiers that are new or have changed. */
void vms__names_write(vms__encoder *encoder);

/* Changes whenever `fn` is described, and seldom otherwise. Takes no lock. */
uint32_t vms__fn_revision(vms_fn fn);

#endif
