/* What makes two profiles unfit to compare. */
#ifndef VMSCOPE_ANALYZE_DIFF_UNLIKE_H
#define VMSCOPE_ANALYZE_DIFF_UNLIKE_H

#include "analyze/diff.h"

/* A smaller drift than this is not worth telling. */
#define DIFF_NOTABLE_DRIFT 0.03

/* A new array of remarks, which start in lower case and have no full stop. */
GPtrArray *diff_unlikeness(const model *old_profile, const model *new_profile,
                           const diff_options *options);

#endif
