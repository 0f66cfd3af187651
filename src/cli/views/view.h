/* What a view of `vmscope report` is given, and the functions that it prints with. catalogue.h
 * lists the views. */
#ifndef VMSCOPE_CLI_VIEWS_VIEW_H
#define VMSCOPE_CLI_VIEWS_VIEW_H

#include "cli/command.h"
#include "cli/table.h"
#include "cli/text.h"
#include "read/model.h"

typedef enum report_grouping { BY_LINE, BY_FUNCTION, BY_TYPE } report_grouping;

/* What the user asked for. A text is NULL when its option was not given. */
typedef struct report {
    const model *profile;
    FILE *out;
    /* For the summary: the metric less its start-up, or NULL if start-up is too small to matter. */
    const model_metric *steady;
    model_metric_id metric;
    /* The user chose the metric. Otherwise calls take the place of distorted times. */
    bool metric_is_chosen;
    size_t limit; /* Rows; 0 for all. */
    char *sort;
    char *function;
    char *from;
    char *to;
    char *kinds;
    report_grouping grouping;
    gboolean only_mutable;
    gboolean unfold;
    gboolean per_thread;
} report;

/* The options that mean something to only some views. */
enum {
    TAKES_METRIC = 1 << 0, /* With --time and --raw. */
    TAKES_FUNCTION = 1 << 1,
    TAKES_UNFOLD = 1 << 2, /* With --per-thread. */
    TAKES_BY = 1 << 3,
    TAKES_MUTABLE = 1 << 4,
    TAKES_KIND = 1 << 5,
    TAKES_CLOCK = 1 << 6, /* --time alone. */
    /* --from and --to are a filter, unless a view takes them as one of these. */
    TAKES_CENSUSES = 1 << 7,
    TAKES_MOMENTS = 1 << 8
};

typedef struct view {
    const char *name;
    const char *summary;
    int (*print)(const report *request); /* Returns the exit status. */
    size_t default_limit;
    vms_features needs;  /* The profile must have one of these features; 0 for none. */
    vms_features topics; /* Notes on these, or on `needs`, are printed under it. */
    bool needs_metric;   /* It has nothing to show where the chosen metric was not measured. */
    bool shows_times;    /* It shows times of functions or threads, whatever the metric. */
    bool shows_service;  /* The VM's own threads are its subject, so they are never left out. */
    unsigned takes;
    /* What to call its figures if some filters cannot narrow them, or NULL. `follows` has the
     * FOLLOWS_ flags of the filters that can. */
    const char *unfiltered;
    unsigned follows;
    /* Prints what the view can show even without `needs`. */
    void (*print_more)(const report *request);
} view;

/* Sorts by --sort, if it was given. Returns the exit status. */
int report_sort(const report *request, text_table *table);

/* Sorts by --sort, or else by `column` unless that is NULL, and prints up to the limit under a
 * caption, which may be NULL. Returns the exit status. */
int report_table(const report *request, text_table *table, const char *caption, const char *column);

/* The same for a further table, which --sort does not concern. An empty one is left out. */
void report_side_table(const report *request, text_table *table, const char *caption,
                       const char *column);

/* Prints a line with the active filters, if there are any. */
void report_name_filters(const report *request);

enum { FOLLOWS_THREAD = 1, FOLLOWS_STRETCH = 2 };

/* Says which of the active filters cannot narrow some figures, because those are not recorded that
 * way. --process narrows all figures. The page has the same sentence. */
void report_say_unfiltered(const report *request, const char *figures, unsigned follows);

#define report_say(request, ...) terminal_paragraph((request)->out, STYLE_PLAIN, "", __VA_ARGS__)
#define report_hint(request, ...) terminal_paragraph((request)->out, STYLE_DIM, "", __VA_ARGS__)

static inline const model_metric *report_metric(const report *request) {
    return &request->profile->metrics[request->metric];
}

/* The column that ranks a table of costs: `usual`, or "calls" if that has distorted times. */
static inline const char *report_ranking(const report *request, const char *usual) {
    return report_metric(request)->distorted ? "calls" : usual;
}

/* Calls `print` for the costliest functions that --function matches. Without that option, it
 * takes the script function with the most self cost. Returns the exit status. */
int report_each_function(const report *request, int (*print)(const report *, uint32_t function));

#endif
