/* What matters in a profile, in plain words. The summary, the page and the `findings` table all
 * show this one list. */
#ifndef VMSCOPE_ANALYZE_FINDINGS_H
#define VMSCOPE_ANALYZE_FINDINGS_H

#include "analyze/finding.h"

/* A new array of `finding`, the most pressing first. g_array_unref frees their texts too. */
GArray *findings_of(const model *profile);

#endif
