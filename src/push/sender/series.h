/* The labels of a profile, and the message that carries them with a pprof. */
#ifndef VMSCOPE_PUSH_SENDER_SERIES_H
#define VMSCOPE_PUSH_SENDER_SERIES_H

#include "read/model.h"

/* From name to value. */
GHashTable *series_labels(const model *profile);

/* Text that the server takes as a label's value, for g_free. */
char *series_label_value(const char *bytes);

GBytes *series_request(GHashTable *labels, const char *name, const GByteArray *pprof);

#endif
