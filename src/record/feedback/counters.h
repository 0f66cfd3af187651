/* Puts counters in the profile. Call these one at a time, and without the registry lock. */
#ifndef VMSCOPE_RECORD_FEEDBACK_COUNTERS_H
#define VMSCOPE_RECORD_FEEDBACK_COUNTERS_H

#include "format/encode.h"

/* Starts a stream: what has been counted so far is left out of it. */
void vms__counters_begin(void);

/* Makes a new stream list every counter, and go on from the values that the last one had. */
void vms__counters_repeat(void);

/* Writes what was added since the last call. */
void vms__counters_write(vms__encoder *encoder);

/* Adds one row to an open chunk of counters. */
void vms__counter_row(vms__encoder *encoder, uint64_t amount, const char *group, const char *name,
                      const char *description, const char *unit);

#endif
