/* The rule about code that holds up an event loop. */
#include "analyze/findings_rule.h"
#include "analyze/tasks.h"

/* One long turn is most often an import or a first connection. */
enum { FEWEST_STALLS = 3, LONG_STALL_NS = 250000000, MOST_SITES = 2 };
static const double LEAST_SHARE = 0.02;

/* How long the threads that stalled were recorded. */
static double loops_time(const model *profile) {
    g_autofree bool *seen = g_new0(bool, profile->thread_count + 1);
    double sum = 0;
    for (uint32_t i = 0; i < profile->stall_count; i++) {
        uint32_t thread = profile->stalls[i].thread;
        if (!seen[thread])
            sum += (double)profile->processes[profile->threads[thread].process].duration_ns;
        seen[thread] = true;
    }
    return sum;
}

static void report_stalls(inquiry *in, const stall_site *site, double share) {
    tally_key place = {.function = site->at.function, .line = site->at.line};
    const char *callee = site->at.callee == MODEL_NONE
                             ? ""
                             : say(in, ", in %s,", in->profile->functions[site->at.callee].name);
    const char *how_long =
        site->count == 1
            ? say(in, "once, for %s", say_time(in, site->longest_ns))
            : say(in, "%s times, for %s in all and %s at the longest", say_count(in, site->count),
                  say_time(in, site->time_ns), say_time(in, site->longest_ns));
    finding *found = findings_add(
        in, place, share,
        say(in, "The event loop was blocked by %s%s %s. Up to about %s other %s ready to run.",
            say_place(in, place), callee, how_long, say_count(in, site->most_ready),
            site->most_ready == 1 ? "task was" : "tasks were"),
        site->is_waiting
            ? "This call waits without yielding. Use one that yields to the loop, or make "
              "it on another thread."
            : "No other task runs until this code yields. Make it cheaper, let it yield "
              "between steps, or move it to another process.");
    findings_measure(found, site->time_ns, UNIT_NANOSECONDS);
}

/* A server may import its application on the loop, before there is anything to serve. */
static bool runs_in_startup(const inquiry *in, tally_key line) {
    uint64_t ns[2] = {0};
    for (const model_sample *sample = in->profile->samples;
         sample < in->profile->samples + in->profile->sample_count; sample++)
        if (is_same_place(place_behind(in, sample->frame), line))
            ns[sample->in_startup] += sample->wall_ns;
    return ns[true] > ns[false];
}

void find_blocked_loop(inquiry *in) {
    const model_filter *filter = &in->profile->filter;
    /* These filters hide the samples that say what a stall was spent on. */
    if (!in->profile->stall_count || filter->states || filter->focus || filter->region)
        return;
    g_autoptr(GArray) sites = tasks_stall_sites(in->profile);
    double whole_ns = loops_time(in->profile);
    for (guint i = 0, made = 0; i < sites->len && made < MOST_SITES && whole_ns > 0; i++) {
        const stall_site *site = &g_array_index(sites, stall_site, i);
        bool recurs =
            site->count >= FEWEST_STALLS && (double)site->holding_ns >= LEAST_SHARE * whole_ns;
        bool is_long = site->holding_ns >= LONG_STALL_NS && site->longest_ns >= LONG_STALL_NS;
        if (!site->at.is_own || !site->at.line || !(recurs || is_long) ||
            runs_in_startup(in, (tally_key){.function = site->at.function, .line = site->at.line}))
            continue;
        report_stalls(in, site, (double)site->time_ns / whole_ns);
        made++;
    }
}
