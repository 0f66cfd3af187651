/* What the descriptors of another process lead to. */
#ifndef VMSCOPE_INSPECT_DESCRIPTORS_H
#define VMSCOPE_INSPECT_DESCRIPTORS_H

#include "inspect/target.h"

/* Such as "descriptor 5 (TCP to 10.0.0.7:5432)". For g_free. */
char *descriptor_name(target *process, int descriptor);

/* The process that holds the file's lock. 0 if there are several, or the kernel does not say. */
int descriptor_lock_holder(const target *process, int descriptor);

#endif
