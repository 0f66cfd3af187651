/* What the rules behind findings.h share. A rule is a function here and a row in findings.c. */
#ifndef VMSCOPE_ANALYZE_FINDINGS_RULE_H
#define VMSCOPE_ANALYZE_FINDINGS_RULE_H

#include "analyze/findings.h"
#include "analyze/tally.h"

typedef struct inquiry {
    const model *profile;
    const model_metric *wall;
    const model_metric *busy; /* CPU time, or wall time where that is all there is. */
    const char *rule;
    GArray *findings;
    GPtrArray *phrases;
} inquiry;

/* The number of ticks or samples behind the times; INFINITY if a clock was read for each event. */
double findings_observations(const model *profile);
enum { FINDINGS_ENOUGH_OBSERVATIONS = 100 };

/* Adds a finding of the current rule. */
void findings_add(inquiry *in, tally_key place, double share, const char *what, const char *advice);

/* Each result lasts as long as the inquiry. */
const char *say(inquiry *in, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *say_count(inquiry *in, uint64_t count);
const char *say_bytes(inquiry *in, uint64_t bytes);
const char *say_time(inquiry *in, uint64_t ns);
const char *say_share(inquiry *in, double share);
const char *say_place(inquiry *in, tally_key place); /* "line 12 of parse", or "parse". */

/* For a library function, a sentence that names the program's own function behind it; else "". */
const char *say_own_caller(inquiry *in, const model_metric *metric, uint32_t function);

#define NO_PLACE ((tally_key){.function = MODEL_NONE})

/* The line of `function` with the most time, where lines were sampled. */
tally_key findings_hottest_line(const model *profile, uint32_t function);

/* The line that allocated the most bytes, or NO_PLACE with no figures. */
tally_entry findings_top_allocator(const model *profile);

/* The line and reason with the most events of a kind in `function`, or anywhere for MODEL_NONE. */
tally_entry findings_top_event(const model *profile, vms_jit_kind kind, uint32_t function);

void find_too_little_data(inquiry *in);
void find_dominant_function(inquiry *in);
void find_mostly_waiting(inquiry *in);
void find_collector_share(inquiry *in);
void find_long_pause(inquiry *in);
void find_compiler_share(inquiry *in);
void find_lock_contention(inquiry *in);

void find_global_lock_queue(inquiry *in);

void find_blocked_loop(inquiry *in);

void find_allocation_churn(inquiry *in);
void find_heap_holder(inquiry *in);
void find_heap_growth(inquiry *in);

void find_stays_interpreted(inquiry *in);
void find_repeated_deoptimisation(inquiry *in);
void find_megamorphic_site(inquiry *in);

#endif
