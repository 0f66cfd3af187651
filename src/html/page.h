/* The data of a page, while it is put together. web/src/data.ts describes the result. */
#ifndef VMSCOPE_HTML_PAGE_H
#define VMSCOPE_HTML_PAGE_H

#include <jansson.h>
#include <stdio.h>

#include "analyze/blame.h"
#include "html/html.h"

typedef struct page_metric {
    model_metric_id id;
    const model_metric *figures;
    json_t *json;
} page_metric;

typedef struct page {
    const model *profile;
    json_t *json;
    bool *named; /* For each function, whether some part of the page refers to it. */
    page_metric metrics[2 * METRIC_COUNT];
    size_t metric_count;
    uint32_t *ids; /* For each function, its id in the page. NULL if those are the model's. */
    /* For each frame, twice its position in the page's tree. A frame that was left out has twice
     * the position of its nearest caller there, plus one. (profiler) has MODEL_NONE. */
    uint32_t *owners;
    uint32_t *scopes; /* For each node, its scope. See scopes.c. */
    bool *held_censuses;
} page;

void page_begin(page *out, const model *profile);

void page_write(const page *out, FILE *stream);
void page_clear(page *out);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(page, page_clear)

/* Lists the available ones of METRIC_COUNT metrics under `key`. Call it before the others. */
void page_add_metrics(page *out, const char *key, const model_metric *metrics);

void page_add_units(page *out);
void page_add_tree(page *out);
void page_add_edges(page *out);
void page_add_moments(page *out); /* Call it after the tree has been added. */
void page_add_scopes(page *out);
void page_add_ledgers(page *out); /* Call it after the scopes have been added. */
void page_add_regions(page *out); /* Call it after the tree and the scopes have been added. */
void page_add_summary(page *out); /* Call it after the tree has been added. */
bool page_add_tables(page *out, GError **error);
bool page_add_site_tables(page *out, GError **error); /* Adds only the tables of type sites. */
void page_add_tier_weights(
    page *out); /* Needs the scopes, and covers the functions named so far. */
void page_add_tallies(page *out);
void page_add_findings(page *out, json_t *parent);

/* Both read the profile again under filters. `fullest` is as for page_share_ids. */
void page_add_chosen_findings(page *out, const model *fullest, const html_options *options);
bool page_add_sites_by_process(page *out, const model *fullest, const html_options *options,
                               GError **error);

/* Both cover the functions named so far, so they come last. */
void page_add_functions(page *out);
void page_add_sources(page *out, const html_options *options);

/* Gives each function the id that it has in `fullest`, the model with the most functions. So a
 * function keeps its id under every switch, and a link to it stays valid. Call this before anything
 * is added. */
void page_share_ids(page *out, const model *fullest);
void page_name_alike(page *fullest, const page *other);
/* Removes the tables and pieces that `first` has too. */
void page_drop_repeats(page *out, const page *first);

/* Tells the user about something that is in the profile and not in the page. `topic` is one of
 * those in web/src/data.ts, and decides where the sentence is shown. */
void page_omit(page *out, const char *topic, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Says that the page holds only `shown` of `total` things, if that is so. */
void page_omit_rest(page *out, const char *topic, uint64_t shown, uint64_t total, const char *what);

/* Each adds a new member to `parent`, and returns it. */
json_t *page_array(json_t *parent, const char *key);
json_t *page_object(json_t *parent, const char *key);

/* Adds a table, and returns its array of rows. Spaces part the names of its columns. */
json_t *page_table(page *out, const char *name, const char *columns);

json_t *page_real(double value);      /* Null for NAN. */
json_t *page_text(const char *bytes); /* One printable line, or null for NULL. */
json_t *page_figure(uint64_t value);  /* Null for MODEL_UNKNOWN. */
/* The function's id in the page, or null for MODEL_NONE. This marks it in `named`. */
json_t *page_function(page *out, uint32_t function);

/* The ids that the tables and the command's filters use. Null for MODEL_NONE. */
json_t *page_thread(const model *profile, uint32_t thread);
json_t *page_process(const model *profile, uint32_t process);

/* A new array that marks the `limit` largest weights above 0. Of equal ones, the first win. */
bool *page_choose(const float *weights, uint32_t count, uint32_t limit);

#endif
