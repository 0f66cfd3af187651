/* The `label` option: lines of KEY=VALUE, which a stream holds as the meta rows `label.KEY`. */
#ifndef VMSCOPE_RECORD_SESSION_LABELS_H
#define VMSCOPE_RECORD_SESSION_LABELS_H

#include <vmscope/recording.h>

bool vms__labels_are_valid(const char *lines);

/* `lines` is valid, or NULL. Of two labels with one key, the later holds. */
void vms__labels_store(vms_recording *recording, const char *lines);

#endif
