/* The report as one self-contained page. Write errors are left in the stream, for ferror. */
#ifndef VMSCOPE_HTML_HTML_H
#define VMSCOPE_HTML_HTML_H

#include <stdio.h>

#include "analyze/diff.h"

/* What the page's switches show. The command works each out in advance. */
enum { HTML_HIDES_LIBRARIES = 1, HTML_SHOWS_IDLE = 2, HTML_VARIANTS = 4 };

typedef struct html_options {
    /* The same profile, loaded with each set of switches; or NULL. The first is not used. */
    const model *variants[HTML_VARIANTS];
    /* Loads the same profile under another filter, or gives NULL. It may itself be NULL. */
    model *(*load)(void *context, const model_filter *filter);
    void *context;
    size_t profile_bytes;
    bool with_source;      /* Embeds the files that are provably the source that ran. */
    char **source_folders; /* Resolved paths whose files need no proof. It may be NULL. */
    GPtrArray *notices;    /* Gains sentences, for g_free, about source that was left out. */
} html_options;

/* All models must have been loaded with `keeps_increments`. */
bool html_write(const model *profile, const html_options *options, FILE *out, GError **error);

/* The differential flame graph. The page opens on `metric`. */
void html_write_diff(const model *old, const model *new, model_metric_id metric,
                     const diff_options *options, FILE *out);

#endif
