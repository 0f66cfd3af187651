#include "analyze/diff.h"

#include <math.h>

#include "analyze/diff_drift.h"
#include "analyze/diff_noise.h"
#include "analyze/own_code.h"

#define STANDARD_DEVIATIONS 3

typedef struct diff_side {
    const model *profile;
    const model_metric *values;
    double *variances;
    double runs;
    bool of_totals;
} diff_side;

static diff_side side_of(const model *profile, model_metric_id metric, bool per_run,
                         bool of_totals) {
    return (diff_side){profile, &profile->metrics[metric],
                       diff_variances(profile, metric, per_run, of_totals),
                       per_run ? MAX(1, profile->run_count) : 1, of_totals};
}

/* Reads a function's figures in one of the two profiles, and returns the variance of its self
 * value. */
static double read_side(const diff_side *side, uint32_t function, double *self, double *total) {
    if (function == MODEL_NONE)
        return 0;
    *total = (double)side->values->function_total[function] / side->runs;
    *self = side->of_totals ? *total : (double)side->values->function_self[function] / side->runs;
    return side->variances[function];
}

static bool is_unmeasured(const diff_side *side, uint32_t function, model_metric_id metric) {
    return function != MODEL_NONE &&
           (function == MODEL_FN_PROFILER ||
            !model_measures(side->profile->functions[function].measured, metric));
}

/* Whether a function's total is worth comparing. That of a library is not the user's concern, and
 * that of a function with no callees repeats its self value. */
static bool has_own_total(const diff_side *side, uint32_t function) {
    return function != MODEL_NONE && model_is_own(&side->profile->functions[function]) &&
           side->values->function_total[function] > side->values->function_self[function];
}

static int compare_doubles(double a, double b) { return (a > b) - (a < b); }

/* Decides whether a row's change is significant. Unless the drift is certain, only the part of the
 * change counts that remains both with and without the drift. */
static void judge(diff_row *row, diff_drift drift) {
    double plain = row->new_self - row->old_self;
    double adjusted = row->new_self / (1 + drift.change) - row->old_self;
    if (drift.agreed && fabs(adjusted) > hypot(row->noise, drift.noise * row->old_self))
        row->net_change = adjusted;
    else
        row->net_change = plain > 0 ? MAX(0, MIN(plain, adjusted)) : MIN(0, MAX(plain, adjusted));
    row->significant = fabs(row->net_change) > row->noise;
}

static int by_importance(const void *left, const void *right) {
    const diff_row *a = left;
    const diff_row *b = right;
    if (a->significant != b->significant)
        return b->significant - a->significant;
    double a_size = fabs(a->significant ? a->net_change : a->new_self - a->old_self);
    double b_size = fabs(b->significant ? b->net_change : b->new_self - b->old_self);
    return a_size != b_size ? compare_doubles(b_size, a_size)
                            : compare_doubles(b->new_total, a->new_total);
}

static GArray *paired_rows(const diff_side *old, const diff_side *new, const GArray *pairs,
                           model_metric_id metric) {
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(diff_row));
    for (guint i = 0; i < pairs->len; i++) {
        diff_row row = {.pair = g_array_index(pairs, diff_pair, i)};
        if (is_unmeasured(old, row.pair.old_function, metric) ||
            is_unmeasured(new, row.pair.new_function, metric))
            continue;
        if (old->of_totals && !has_own_total(old, row.pair.old_function) &&
            !has_own_total(new, row.pair.new_function))
            continue;
        double variance = read_side(old, row.pair.old_function, &row.old_self, &row.old_total) +
                          read_side(new, row.pair.new_function, &row.new_self, &row.new_total);
        row.noise = STANDARD_DEVIATIONS * sqrt(variance);
        if (row.old_total > 0 || row.new_total > 0)
            g_array_append_val(rows, row);
    }
    return rows;
}

/* Marks the functions that only pass their work on to another. Such a relay changes as much as that
 * function does, which is the more useful one to name. */
static bool *find_relays(const model *profile, model_metric_id metric) {
    bool *relays = g_new0(bool, profile->function_count);
    g_autoptr(GArray) costs =
        own_code_costs(profile, &profile->metrics[metric], DIFF_SMALLEST_SHARE);
    for (guint i = 0; i < costs->len; i++)
        relays[g_array_index(costs, own_cost, i).function] =
            g_array_index(costs, own_cost, i).is_relay;
    return relays;
}

static GArray *paired_totals(const diff_result *result, const GArray *pairs, bool per_run) {
    /* Totals are not compared for calls, since a function's total would count the calls of its
     * callees. */
    if (result->metric == METRIC_CALLS)
        return g_array_new(FALSE, FALSE, sizeof(diff_row));
    diff_side old = side_of(result->old_profile, result->metric, per_run, true);
    diff_side new = side_of(result->new_profile, result->metric, per_run, true);
    GArray *rows = paired_rows(&old, &new, pairs, result->metric);
    g_free(old.variances);
    g_free(new.variances);
    g_autofree uint64_t *olds = own_code_direct(old.profile, old.values);
    g_autofree uint64_t *news = own_code_direct(new.profile, new.values);
    for (guint i = 0; i < rows->len; i++) {
        diff_row *row = &g_array_index(rows, diff_row, i);
        if (row->pair.old_function != MODEL_NONE)
            row->old_direct = (double)olds[row->pair.old_function] / old.runs;
        if (row->pair.new_function != MODEL_NONE)
            row->new_direct = (double)news[row->pair.new_function] / new.runs;
    }
    return rows;
}

/* Puts first the functions in which a change arose. The totals of all their callers change too, so
 * sorting by size would put the outermost caller first. */
static int by_origin(const void *left, const void *right) {
    const diff_row *a = left, *b = right;
    int order =
        compare_doubles(fabs(b->new_direct - b->old_direct), fabs(a->new_direct - a->old_direct));
    return a->significant == b->significant && order ? order : by_importance(a, b);
}

/* Judges and sorts the rows of totals. The result takes `rows` over. */
static void judge_totals(diff_result *result, GArray *rows, diff_drift drift) {
    g_autofree bool *relays = rows->len ? find_relays(result->new_profile, result->metric) : NULL;
    for (guint i = 0; relays && i < rows->len; i++) {
        diff_row row = g_array_index(rows, diff_row, i);
        judge(&row, drift);
        if (row.pair.new_function == MODEL_NONE || !relays[row.pair.new_function])
            g_array_index(rows, diff_row, result->total_count++) = row;
    }
    g_array_sort(g_array_set_size(rows, result->total_count), by_origin);
    result->totals = (diff_row *)(void *)g_array_free(rows, FALSE);
}

diff_result *diff_compare(const model *old_profile, const model *new_profile, const GArray *pairs,
                          model_metric_id metric, const diff_options *options) {
    diff_options chosen = options ? *options : (diff_options){.max_drift = DIFF_DEFAULT_DRIFT};
    diff_side old = side_of(old_profile, metric, chosen.per_run, false);
    diff_side new = side_of(new_profile, metric, chosen.per_run, false);
    GArray *rows = paired_rows(&old, &new, pairs, metric);

    diff_result *result = g_new(diff_result, 1);
    *result = (diff_result){.old_profile = old_profile,
                            .new_profile = new_profile,
                            .metric = metric,
                            .old_runs = old.runs,
                            .new_runs = new.runs,
                            .whole = {.pair = {MODEL_NONE, MODEL_NONE}},
                            .rows = (diff_row *)(void *)rows->data,
                            .row_count = rows->len};
    diff_row *whole = &result->whole;
    whole->old_self = whole->old_total = (double)old.values->sum / old.runs;
    whole->new_self = whole->new_total = (double)new.values->sum / new.runs;
    whole->noise = STANDARD_DEVIATIONS * sqrt(old.variances[old_profile->function_count] +
                                              new.variances[new_profile->function_count]);
    g_free(old.variances);
    g_free(new.variances);

    GArray *totals = paired_totals(result, pairs, chosen.per_run);
    diff_drift drift =
        diff_is_timed(metric) ? diff_find_drift(result, totals, chosen.max_drift) : (diff_drift){0};
    result->drift = drift.change;
    judge(whole, drift);
    for (diff_row *row = result->rows; row < result->rows + result->row_count; row++) {
        judge(row, drift);
        result->significant_count += row->significant;
        if (row->pair.old_function == MODEL_NONE || row->pair.new_function == MODEL_NONE)
            result->unpaired_change += row->new_self / (1 + drift.change) - row->old_self;
    }
    g_array_sort(rows, by_importance);
    result->rows = (diff_row *)(void *)g_array_free(rows, FALSE);
    judge_totals(result, totals, drift);
    return result;
}

void diff_free(diff_result *result) {
    g_free(result->rows);
    g_free(result->totals);
    g_free(result);
}

bool diff_exceeds(const diff_result *result, const diff_row *row, double limit) {
    double growth = row->net_change;
    if (!row->significant || growth <= 0)
        return false;
    double whole = result->whole.old_self;
    if (row == &result->whole)
        return growth > limit * whole;
    /* Any growth from nothing is infinite, so a new function is measured against the whole program.
     * It may be an old function under another name, so only what the new ones add beyond the
     * vanished ones counts. */
    if (row->pair.old_function == MODEL_NONE)
        return MIN(growth, result->unpaired_change) > limit * whole + row->noise;
    return growth > limit * row->old_self && growth >= MIN(limit, DIFF_SMALLEST_SHARE) * whole;
}

bool diff_total_exceeds(const diff_result *result, const diff_row *row, double limit) {
    diff_row capped = *row;
    capped.net_change = MIN(row->net_change, result->whole.net_change);
    return row->pair.old_function != MODEL_NONE && capped.net_change > row->noise &&
           diff_exceeds(result, &capped, limit);
}
