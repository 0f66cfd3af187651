#ifndef VMSCOPE_RECORD_HEAP_COLLECTIONS_H
#define VMSCOPE_RECORD_HEAP_COLLECTIONS_H

#include "record/recording.h"

void vms__collections_write(vms_recording *recording, vms__encoder *encoder);

#endif
