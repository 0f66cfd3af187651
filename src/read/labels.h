/* What `--label KEY=VALUE` leaves in a profile. */
#ifndef VMSCOPE_READ_LABELS_H
#define VMSCOPE_READ_LABELS_H

#include <string.h>

#include "read/model.h"

/* The key of a label, or NULL for any other row. */
static inline const char *label_key(const model_meta *row) {
    static const char prefix[] = "label.";
    return g_str_has_prefix(row->key, prefix) && row->key[strlen(prefix)]
               ? row->key + strlen(prefix)
               : NULL;
}

#endif
