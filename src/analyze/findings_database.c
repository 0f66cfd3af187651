/* Rules about lines that query a database. */
#include <string.h>

#include "analyze/findings_rule.h"

static const double DATABASE_SHARE = 0.2;
static const double DOMINATED_PART = 0.67;
static const double QUERY_SHARE = 0.1;
enum { MANY_QUERIES = 50, QUERIES_PER_CALL = 10, MOST_LINES = 2 };

static const char *advise_batching(const inquiry *in, uint32_t function) {
    const model *profile = in->profile;
    for (uint32_t n = 0; n < profile->node_count; n++) {
        if (profile->nodes[n].function != function)
            continue;
        for (uint32_t callee = n; callee < profile->nodes[n].end; callee++) {
            const char *file = profile->functions[profile->nodes[callee].function].file;
            if (file && strstr(file, "/active_record/"))
                return "handle the rows together, with includes, a join or insert_all";
            if (file && strstr(file, "/django/db/"))
                return "handle the rows together, with select_related, prefetch_related or "
                       "bulk_create";
        }
        n = profile->nodes[n].end - 1;
    }
    return "handle the rows together, in one query";
}

/* Calls are counted by function, so samples must say which of its lines made them. Gives line 0
 * where no line has nearly all. */
static tally_key line_that_queries(const inquiry *in, uint32_t function) {
    g_auto(subtotals) lines = subtotals_new();
    uint64_t all = 0;
    for (uint32_t f = 0; f < in->profile->frame_count; f++) {
        tally_key line = place_of_frame(in->profile, in->code.frames[f].own);
        if (line.function == function && line.line && in->code.frames[f].traits & CODE_QUERIES) {
            tally_add(&lines, line, 1, in->wall->frame_self[f]);
            all += in->wall->frame_self[f];
        }
    }
    tally_entry top = tally_top(&lines);
    return fraction_of(top.weight, all) >= DOMINATED_PART ? top.key
                                                          : (tally_key){.function = function};
}

/* For each node of the user's code, the queries that it sends by way of libraries alone. */
static uint64_t *count_queries(const inquiry *in) {
    const model *profile = in->profile;
    uint64_t *queries = g_new0(uint64_t, profile->node_count + 1);
    for (uint32_t n = 0; n < profile->node_count; n++) {
        const model_node *node = &profile->nodes[n];
        uint32_t own = in->code.frames[n].own;
        if (in->code.traits[node->function] & CODE_QUERIES && own != MODEL_NONE &&
            !node->in_startup && !(in->code.frames[node->parent].traits & CODE_QUERIES))
            queries[own] += profile->metrics[METRIC_CALLS].node_self[n];
    }
    return queries;
}

/* Finds the loop behind a node's queries: the nearest function of the user's for which each call
 * leads to many of them. A loop that takes requests does not count, since one query for each
 * request is no fault. */
static uint32_t looping_node(const inquiry *in, uint32_t node, uint64_t queries) {
    enum { FURTHEST = 16 };
    const model *profile = in->profile;
    for (int step = 0; step < FURTHEST && node != MODEL_NONE; step++) {
        uint64_t calls = profile->metrics[METRIC_CALLS].node_self[node];
        if (profile->nodes[node].has_idled || !calls)
            break;
        if (queries / calls >= QUERIES_PER_CALL)
            return node;
        node = in->code.frames[profile->nodes[node].parent].own;
    }
    return MODEL_NONE;
}

void find_many_queries(inquiry *in) {
    const model *profile = in->profile;
    const model_metric *calls = &profile->metrics[METRIC_CALLS];
    if (!calls->available)
        return;
    g_autofree uint64_t *queries = count_queries(in);
    /* The key is the function that sends the queries, with the looping function in place of a line.
     * The count is the calls of the looping function. */
    g_auto(subtotals) senders = subtotals_new();
    uint64_t all = 0;
    for (uint32_t n = 0; n < profile->node_count; n++) {
        uint32_t loop = queries[n] ? looping_node(in, n, queries[n]) : MODEL_NONE;
        all += queries[n];
        if (loop != MODEL_NONE)
            tally_add(&senders,
                      (tally_key){.function = profile->nodes[n].function,
                                  .line = profile->nodes[loop].function},
                      calls->node_self[loop], queries[n]);
    }
    g_autoptr(GArray) ranked = tally_ranked(&senders);
    for (guint i = 0; i < MIN(ranked->len, MOST_LINES); i++) {
        tally_entry top = g_array_index(ranked, tally_entry, i);
        double share = fraction_of(top.weight, all);
        if (top.weight < MANY_QUERIES || share < QUERY_SHARE)
            return;
        tally_key place = line_that_queries(in, top.key.function);
        const char *loop = say_function(in, top.key.line);
        const char *what = say(
            in, "%s sends %s%s queries to the database, %s.", say_subject(in, place),
            calls->estimated ? "about " : "", say_count(in, top.weight),
            top.count == 1 ? say(in, "all in one call of %s", loop)
                           : say(in, "%s for each call of %s",
                                 say_count(in, (top.weight + top.count / 2) / top.count), loop));
        finding *found = findings_add(
            in, place, share, what,
            say(in, "Instead of a query for each row, %s.", advise_batching(in, place.function)));
        findings_measure(found, top.weight, UNIT_COUNT);
        found->weight /= 2;
    }
}

static uint64_t stated_database_ns(const inquiry *in, tally_key line) {
    uint64_t ns = 0;
    for (uint32_t f = 0; f < in->profile->frame_count; f++)
        if (in->code.frames[f].traits & CODE_DATABASE &&
            is_same_place(place_of_frame(in->profile, in->code.frames[f].own), line))
            ns += in->stated->frame_self[f];
    return ns;
}

void find_database_line(inquiry *in) {
    const model *profile = in->profile;
    /* For each line, the count is all of its working time, and the weight is the part of that in
     * the database. */
    g_auto(subtotals) lines = subtotals_new();
    for (uint32_t i = 0; i < profile->sample_count; i++) {
        frame_facts facts = in->code.frames[profile->samples[i].frame];
        uint64_t ns = in->work.of_sample[i];
        if (ns && facts.own != MODEL_NONE)
            tally_add(&lines, place_of_frame(profile, facts.own), ns,
                      facts.traits & CODE_DATABASE ? ns : 0);
    }
    g_autoptr(GArray) ranked = tally_ranked(&lines);
    for (guint i = 0; i < MIN(ranked->len, MOST_LINES); i++) {
        tally_entry top = g_array_index(ranked, tally_entry, i);
        double share = fraction_of(top.weight, in->work.ns);
        if (share < DATABASE_SHARE || fraction_of(top.weight, top.count) < DOMINATED_PART ||
            findings_have(in, "many-queries", top.key))
            continue;
        const char *advice =
            profile->metrics[METRIC_CALLS].available
                ? "Look for a missing index, or ask for fewer rows."
                : say(in,
                      "If it sends a query for each row, %s; --record calls counts the queries. If "
                      "one query is slow, look for a missing index.",
                      advise_batching(in, top.key.function));
        uint64_t ns = stated_database_ns(in, top.key);
        findings_add_time(in, top.key, ns, top.weight,
                          say(in, "%s spends %s in the database library.", say_subject(in, top.key),
                              say_stated(in, ns)),
                          advice);
    }
}
