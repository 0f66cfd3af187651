/* Puts type-feedback sites in the profile. Call these one at a time, without the registry lock,
 * and only for a recording of types. */
#ifndef VMSCOPE_RECORD_FEEDBACK_SITE_TABLE_H
#define VMSCOPE_RECORD_FEEDBACK_SITE_TABLE_H

#include "format/encode.h"

/* Starts a stream, and writes the baseline of each site: what it had seen before the stream
 * began. */
void vms__sites_begin(vms__encoder *encoder);

/* Writes the sites that changed or ended since the last call, and the time spent observing. */
void vms__sites_write(vms__encoder *encoder);

/* Makes the next write include every site, for a stream that has lost some. It may be called for
 * any recording. */
void vms__sites_repeat(void);

/* Stops keeping the last state of sites that end. */
void vms__sites_end(void);

#endif
