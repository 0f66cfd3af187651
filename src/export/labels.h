#ifndef VMSCOPE_EXPORT_LABELS_H
#define VMSCOPE_EXPORT_LABELS_H

#include "read/model.h"

/* A distinct name on one line for each function, and after them one for the mark of a cut stack.
 * Tools merge functions by name, so namesakes become "name (file:line)". */
GStrv export_labels(const model *profile);

#endif
