/* What the rules behind findings.h share. A rule is a function here and a row in findings.c. */
#ifndef VMSCOPE_ANALYZE_FINDINGS_RULE_H
#define VMSCOPE_ANALYZE_FINDINGS_RULE_H

#include "analyze/finding.h"
#include "analyze/findings_code.h"
#include "analyze/findings_work.h"
#include "analyze/tally.h"

typedef struct inquiry {
    const model *profile;
    const model_metric *wall;
    /* The wall time that the summary's tables take shares of. A rule decides by figures that do not
     * depend on the machine's load, but its sentence gives a share of this, so that one line does
     * not have two different figures on the screen. */
    model_metric *stated;
    bool states_steady; /* `stated` leaves out start-up. */
    model_metric *busy; /* CPU time after start-up, or wall time where that is all there is. */
    known_code code;
    working_time work;
    const char *rule;
    GArray *findings;
    GPtrArray *phrases;
} inquiry;

/* Adds a finding of the current rule, whose weight is its share. The result is for the rule to
 * finish, and lasts until the next is added. */
finding *findings_add(inquiry *in, tally_key place, double share, const char *what,
                      const char *advice);
void findings_measure(finding *found, uint64_t amount, model_unit unit);

/* Adds a finding whose sentence has say_stated(`stated_ns`), and weighs it by `working_ns`. */
finding *findings_add_time(inquiry *in, tally_key place, uint64_t stated_ns, uint64_t working_ns,
                           const char *what, const char *advice);

/* The part of the working time that some CPU time stands for. */
uint64_t findings_working_ns(const inquiry *in, uint64_t busy_ns);

/* A sample's part of `stated`. */
static inline uint64_t findings_stated_ns(const inquiry *in, const model_sample *sample) {
    return sample->in_startup && in->states_steady ? 0 : sample->wall_ns;
}

/* Weighs a finding by its part of the working time, so that unlike costs can be compared. */
void findings_weigh_busy_time(const inquiry *in, finding *found, uint64_t busy_ns);

/* Whether some CPU time has at least `share` of `busy`, and also matters to the working time. A
 * program that hardly uses the CPU gains little from saving it. */
bool findings_is_costly(const inquiry *in, uint64_t busy_ns, double share);

/* Whether `rule` has already made a finding at that place. */
bool findings_have(const inquiry *in, const char *rule, tally_key place);

/* These build phrases. Each result lasts as long as the inquiry. */
const char *say(inquiry *in, const char *format, ...) G_GNUC_PRINTF(2, 3);
const char *say_count(inquiry *in, uint64_t count);
const char *say_bytes(inquiry *in, uint64_t bytes);
const char *say_time(inquiry *in, uint64_t ns);
const char *say_share(inquiry *in, double share);
const char *say_function(inquiry *in, uint32_t function);
const char *say_place(inquiry *in, tally_key place);   /* "line 12 of parse", or "parse". */
const char *say_subject(inquiry *in, tally_key place); /* The same, to begin a sentence. */
const char *say_whole(inquiry *in, const char *whole); /* "the CPU time", or "the chosen ...". */
const char *say_busy_time(inquiry *in);                /* The same for `busy`. */
const char *say_stated(inquiry *in, uint64_t ns);      /* "37% of the wall time (2.0 s)". */
const char *say_in_process(inquiry *in, uint32_t process); /* " in process 2 (pid 71)", or "". */

/* findings_places.c */

#define NO_PLACE ((tally_key){.function = MODEL_NONE})

static inline bool is_same_place(tally_key a, tally_key b) {
    return a.function == b.function && a.line == b.line;
}

tally_key place_of_frame(const model *profile, uint32_t frame); /* Takes MODEL_NONE too. */

/* The user's line that led to a frame, or else the innermost script line. */
tally_key place_behind(const inquiry *in, uint32_t frame);

/* The user's line that leads to most of the function's self cost, or NO_PLACE. */
tally_key own_line_behind(const inquiry *in, const model_metric *metric, uint32_t function);

/* For a library function, a sentence that names that line; else "". */
const char *say_own_caller(inquiry *in, const model_metric *metric, uint32_t function);

/* The line of `function` with the most time, where lines were sampled. */
tally_key findings_hottest_line(const model *profile, uint32_t function);

/* findings_advice.c */

/* `sentence` after a space, if the process could record that feature and did not; else "". */
const char *say_if_unrecorded(inquiry *in, const model_process *process, vms_features feature,
                              const char *sentence);

/* How to record the censuses that would show what grows. */
const char *advise_censuses(inquiry *in, const model_process *process);

typedef enum advice_topic {
    ADVICE_FEWER_COLLECTIONS,
    ADVICE_SHORTER_PAUSES,
    ADVICE_OUTSIDE_HEAP,
    ADVICE_WARMING_UP,
    ADVICE_INTERPRETED,
    ADVICE_MANY_TYPES,
    ADVICE_TOPICS
} advice_topic;

/* Advice that suits the process's runtime, in whole sentences. For ADVICE_INTERPRETED alone there
 * may be none, and the result is then NULL. */
const char *advice_for(const model_process *process, advice_topic topic);

/* What one file of rules needs from another, and then the rules themselves. */

/* The line that allocated the most bytes, or NO_PLACE with no figures. */
tally_entry findings_top_allocator(const model *profile);

/* Whether most of a line's objects in a census were in use, and not garbage awaiting collection.
 * `floor_bytes` is the least that it held in several censuses up to that one, or 0. */
bool findings_is_held(const inquiry *in, uint32_t census, tally_key place, uint64_t floor_bytes);

/* Enough bytes to matter, and to rest on many samples where allocations are sampled. */
bool findings_is_sizeable(const model_process *process, uint64_t bytes);

void find_too_little_data(inquiry *in);
void find_dominant_function(inquiry *in);
void find_dominant_line(inquiry *in);

void find_collector_share(inquiry *in);
void find_long_pause(inquiry *in);

void find_many_queries(inquiry *in);
void find_database_line(inquiry *in);

void find_blocked_loop(inquiry *in);

void find_deadlock(inquiry *in);
void find_endless_wait(inquiry *in);

void find_global_lock_queue(inquiry *in);
void find_lock_contention(inquiry *in);
void find_mostly_waiting(inquiry *in);

void find_allocation_churn(inquiry *in);
void find_heap_holder(inquiry *in);

void find_heap_growth(inquiry *in);
void find_outside_heap(inquiry *in);

void find_compiler_share(inquiry *in);
void find_stays_interpreted(inquiry *in);
void find_keeps_deoptimising(inquiry *in);
void find_repeated_deoptimisation(inquiry *in);
void find_megamorphic_site(inquiry *in);

#endif
