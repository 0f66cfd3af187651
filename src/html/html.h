/* The report as one self-contained page. Write errors are left in the stream, for ferror. */
#ifndef VMSCOPE_HTML_HTML_H
#define VMSCOPE_HTML_HTML_H

#include <stdio.h>

#include "analyze/diff.h"

/* `with_source` reads the program's source files, and puts them in the page. */
bool html_write(const model *profile, bool with_source, FILE *out, GError **error);

/* The differential flame graph. The page opens on `metric`. */
void html_write_diff(const model *old, const model *new, model_metric_id metric,
                     const diff_options *options, FILE *out);

#endif
