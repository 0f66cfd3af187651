/* Cells and phrases for the things in a model. Each char * result is for g_free. */
#ifndef VMSCOPE_CLI_VIEWS_CELLS_H
#define VMSCOPE_CLI_VIEWS_CELLS_H

#include "analyze/blame.h"
#include "cli/views/view.h"

static inline double figure_of(uint64_t value) {
    return value == MODEL_UNKNOWN ? TABLE_UNAVAILABLE : (double)value;
}

static inline double share_of(double part, double whole) { return whole > 0 ? part / whole : 0; }

/* What a thread's root node holds, without the profiler's own cost. */
uint64_t thread_total(const model *profile, model_metric_id id, uint32_t root);

/* "file:line", "file", or "". A `line` of 0 stands for where the function is defined. */
char *phrase_place(const model *profile, uint32_t function, uint32_t line);

/* The same without the file's folders. */
char *phrase_short_place(const model *profile, uint32_t function, uint32_t line);

/* The same as phrase_place, but from the run's working directory if the file is under that. */
char *phrase_near_place(const model *profile, uint32_t function, uint32_t line);

/* A value in the metric's unit, with ~ if that is estimated or distorted. */
char *phrase_figure(const model_metric *metric, uint64_t value);

/* "name (file:line)", without folders. */
char *phrase_function(const model *profile, uint32_t function, uint32_t line);

/* "thread main", and its process if there are several. */
char *phrase_thread(const model *profile, uint32_t thread);

/* "1 call", "1,200 calls". The noun must take a plain s. */
char *phrase_count(double count, const char *noun);

/* The columns `function` and `where`, and their cells. MODEL_NONE is an unknown origin. */
void columns_function(text_table *table);
void cells_function(text_table *table, const model *profile, uint32_t function, uint32_t line);

/* The same with the column `in`, for the library call that the line made. */
void columns_blame(text_table *table);
void cells_blame(text_table *table, const model *profile, blame at);

/* The columns NAME% and NAME for the report's metric, and their cells. They are unavailable if the
 * metric was not measured where `function` ran. */
void columns_cost(text_table *table, const report *request, const char *name, unsigned share_flags);
void cells_cost(text_table *table, const report *request, uint32_t function, uint64_t value);

/* The same, as a share of a part of the request's metric, such as its steady state. */
void cells_cost_in(text_table *table, const report *request, const model_metric *metric,
                   uint32_t function, uint64_t value);

/* A count of `metric`, or unavailable on the same terms. */
void cell_measured(text_table *table, const model *profile, uint32_t function,
                   model_metric_id metric, uint64_t value);

void cell_estimate(text_table *table, double value, bool estimated);

/* A time of the program's, marked where those are estimated or distorted. */
void cell_time(text_table *table, const model *profile, double ns);

/* A row of # signs, for a share from 0 to 1. */
void cell_bar(text_table *table, double share);

#endif
