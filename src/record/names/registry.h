/* The lock over tables that belong to the process and not to a recording: names, counters, sites
 * and the code map. It is the innermost lock, is not recursive, and is held across fork. */
#ifndef VMSCOPE_RECORD_NAMES_REGISTRY_H
#define VMSCOPE_RECORD_NAMES_REGISTRY_H

#include <stdbool.h>

void vms__registry_lock(void);
void vms__registry_unlock(void);

/* False if the lock stays taken for seconds. */
bool vms__registry_comes_free(void);

#endif
