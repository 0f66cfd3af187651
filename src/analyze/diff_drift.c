#include "analyze/diff_drift.h"

#include <math.h>

/* Each function's change is a vote on the drift. With fewer votes than this, one function that
 * really changed would decide. */
enum { FEWEST_VOTES = 3 };

/* How much noisier a median is than a mean. */
#define MEDIAN_PENALTY 1.25

/* Counts of calls that differ by less than this are the same work. */
#define SAME_WORK 0.02

typedef struct drift_vote {
    double change;
    double noise;
} drift_vote;

static int by_change(const void *left, const void *right) {
    double a = ((const drift_vote *)left)->change;
    double b = ((const drift_vote *)right)->change;
    return (a > b) - (a < b);
}

/* Whether a function was called about as often in both runs. Otherwise its change says nothing of
 * the machine's speed. */
static bool did_same_work(const diff_result *result, diff_pair pair) {
    const model_metric *old_calls = &result->old_profile->metrics[METRIC_CALLS];
    const model_metric *new_calls = &result->new_profile->metrics[METRIC_CALLS];
    if (!old_calls->available || !new_calls->available)
        return true;
    double before = (double)old_calls->function_self[pair.old_function] / result->old_runs;
    double after = (double)new_calls->function_self[pair.new_function] / result->new_runs;
    return fabs(after - before) <= SAME_WORK * before;
}

static void add_vote(GArray *votes, const diff_result *result, const diff_row *row) {
    if (MIN(row->old_self, row->new_self) <= row->noise ||
        row->old_self < DIFF_SMALLEST_SHARE * result->whole.old_self)
        return;
    double change = did_same_work(result, row->pair) ? row->new_self / row->old_self - 1 : 0;
    g_array_append_vals(votes, &(drift_vote){change, row->noise / row->old_self}, 1);
}

/* Lets the totals of the user's functions vote. One more query slows a hundred functions of a
 * framework alike, and their votes alone would make that look like drift. */
static void add_own_votes(GArray *votes, const diff_result *result, const GArray *totals) {
    for (guint i = 0; i < totals->len; i++) {
        diff_row row = g_array_index(totals, diff_row, i);
        if (!row.old_total || !row.new_total)
            continue;
        row.old_self = row.old_direct;
        row.new_self = row.new_direct;
        row.noise *= sqrt(row.old_self / row.old_total);
        add_vote(votes, result, &row);
    }
    for (const diff_row *row = result->rows; row < result->rows + result->row_count; row++)
        if (model_is_own(diff_function(result, row)) && row->old_self == row->old_total &&
            row->new_self == row->new_total)
            add_vote(votes, result, row);
}

static GArray *collect_votes(const diff_result *result, const GArray *totals) {
    GArray *votes = g_array_new(FALSE, FALSE, sizeof(drift_vote));
    add_own_votes(votes, result, totals);
    if (votes->len >= FEWEST_VOTES)
        return votes;
    g_array_set_size(votes, 0);
    for (const diff_row *row = result->rows; row < result->rows + result->row_count; row++)
        add_vote(votes, result, row);
    return votes;
}

diff_drift diff_find_drift(const diff_result *result, const GArray *totals, double max_drift) {
    g_autoptr(GArray) list = collect_votes(result, totals);
    guint count = list->len;
    if (count < FEWEST_VOTES)
        return (diff_drift){0};
    g_array_sort(list, by_change);
    const drift_vote *votes = &g_array_index(list, drift_vote, 0);
    double median = (votes[(count - 1) / 2].change + votes[count / 2].change) / 2;
    double change = CLAMP(median, 1 / (1 + max_drift) - 1, max_drift);

    double precision = 0;
    guint agreeing = 0;
    for (guint i = 0; i < count; i++) {
        precision += 1 / votes[i].noise;
        agreeing += fabs(votes[i].change - change) <= votes[i].noise;
    }
    double noise = MEDIAN_PENALTY * sqrt(count) / precision;
    /* `noise` is three standard deviations. A median within one of them is taken as no drift. */
    if (fabs(median) <= noise / 3)
        return (diff_drift){0};
    return (diff_drift){change, noise, agreeing >= FEWEST_VOTES && 3 * agreeing >= 2 * count};
}
