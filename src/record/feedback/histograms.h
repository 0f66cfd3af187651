/* Puts histograms in the profile. Call these one at a time, and without the registry lock. */
#ifndef VMSCOPE_RECORD_FEEDBACK_HISTOGRAMS_H
#define VMSCOPE_RECORD_FEEDBACK_HISTOGRAMS_H

#include "format/encode.h"

/* Starts a stream: what has been counted so far is left out of it. */
void vms__histograms_begin(void);

/* Writes what was added since the last call. */
void vms__histograms_write(vms__encoder *encoder);

#endif
