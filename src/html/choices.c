/* Findings and type sites under the choices of the page's filter bar.
 *
 * The rules need the whole model, so the page cannot apply them. The command reads the profile once
 * more for each choice, the likeliest first, for as long as that stays cheap. */
#include "html/page.h"
#include "read/rows.h"

enum { MOST_READINGS = 64, MOST_BYTES_READ = 16000000 };
enum { SWITCH = 1, USUAL = 2, LESS_USUAL = 3, RARE = 4 };

typedef struct choice {
    const char *region; /* Or NULL. */
    uint32_t process;   /* This and the next are the ids that users see, or MODEL_NONE. */
    uint32_t thread;
    uint32_t states;
    bool is_steady;
    bool hides_libraries;
    /* How unlikely the choice is, as a sum over the controls that are set. The lowest are worked
     * out first. */
    int rarity;
} choice;

static const choice NO_CHOICE = {.process = MODEL_NONE, .thread = MODEL_NONE};

static int likelier_first(const void *a, const void *b) {
    return ((const choice *)a)->rarity - ((const choice *)b)->rarity;
}

static choice joined(choice a, choice b) {
    return (choice){a.region ? a.region : b.region,
                    MIN(a.process, b.process),
                    MIN(a.thread, b.thread),
                    a.states | b.states,
                    a.is_steady || b.is_steady,
                    a.hides_libraries || b.hides_libraries,
                    a.rarity + b.rarity};
}

/* Adds each of `values`, which are those of one control, to each choice so far. It frees them. */
static void combine(GArray *choices, GArray *values) {
    g_array_sort(values, likelier_first);
    guint before = choices->len;
    for (guint i = 0; i < before; i++)
        for (guint v = 0; v < MIN(values->len, MOST_READINGS); v++) {
            choice both =
                joined(g_array_index(choices, choice, i), g_array_index(values, choice, v));
            g_array_append_val(choices, both);
        }
    g_array_sort(choices, likelier_first);
    g_array_set_size(choices, MIN(choices->len, MOST_READINGS + 2));
    g_array_unref(values);
}

static GArray *no_values(void) { return g_array_new(FALSE, FALSE, sizeof(choice)); }

static choice *add_value(GArray *values, int rarity) {
    g_array_append_val(values, NO_CHOICE);
    choice *added = &g_array_index(values, choice, values->len - 1);
    added->rarity = rarity;
    return added;
}

static GArray *stages_of(const model *profile) {
    GArray *values = no_values();
    for (uint32_t i = 0; !profile->filter.stage && !values->len && i < profile->sample_count; i++)
        if (profile->samples[i].in_startup)
            add_value(values, SWITCH)->is_steady = true;
    return values;
}

static GArray *regions_of(const model *profile) {
    GArray *values = no_values();
    for (uint32_t i = 0; !profile->filter.region && i < profile->function_count; i++)
        if (profile->functions[i].kind == VMS_KIND_REGION && profile->functions[i].in_tree)
            add_value(values, USUAL)->region = profile->functions[i].name;
    return values;
}

/* The choices of process and thread. The filter bar keeps the process when the user goes on to
 * choose one of its threads. */
static GArray *owners_of(const model *profile) {
    GArray *values = no_values();
    for (uint32_t i = 0; profile->process_count > 1 && i < profile->process_count; i++)
        add_value(values, USUAL)->process = profile->processes[i].id;
    for (uint32_t i = 0; profile->thread_count > 1 && i < profile->thread_count; i++) {
        const model_thread *thread = &profile->threads[i];
        if (model_share(&profile->metrics[METRIC_WALL],
                        profile->metrics[METRIC_WALL].node_total[thread->root]) < 0.01)
            continue;
        add_value(values, LESS_USUAL)->thread = thread->id;
        if (profile->process_count == 1)
            continue;
        choice *both = add_value(values, RARE);
        both->process = profile->processes[thread->process].id;
        both->thread = thread->id;
    }
    return values;
}

static GArray *states_of(const model *profile) {
    GArray *values = no_values();
    uint32_t seen = 0;
    for (uint32_t i = 0; i < profile->state_count; i++)
        seen |= 1U << profile->states[i].state;
    if (seen == 1U << VMS_STATE_RUNNING)
        return values;
    for (uint32_t state = 0; !profile->filter.states && state < VMS_STATE_IDLE; state++)
        if ((seen >> state) & 1)
            add_value(values, RARE)->states = 1U << state;
    return values;
}

static GArray *list_choices(const model *profile, const html_options *options) {
    GArray *choices = no_values(), *libraries = no_values();
    g_array_append_val(choices, NO_CHOICE);
    if (options->variants[HTML_HIDES_LIBRARIES])
        add_value(libraries, SWITCH)->hides_libraries = true;
    combine(choices, stages_of(profile));
    combine(choices, regions_of(profile));
    combine(choices, owners_of(profile));
    combine(choices, states_of(profile));
    combine(choices, libraries);
    return choices;
}

/* NULL if the choice matches nothing. */
static model *load_choice(const model *profile, const html_options *options, const choice *chosen) {
    g_autofree char *process = g_strdup_printf("%u", chosen->process);
    g_autofree char *thread = g_strdup_printf("%u", chosen->thread);
    model_filter filter = profile->filter;
    filter.process = chosen->process == MODEL_NONE ? filter.process : process;
    filter.thread = chosen->thread == MODEL_NONE ? filter.thread : thread;
    filter.region = chosen->region ? (char *)chosen->region : filter.region;
    filter.states |= chosen->states;
    filter.stage = chosen->is_steady ? STAGE_STEADY : filter.stage;
    filter.hide_library |= chosen->hides_libraries;
    filter.hide_service &= !filter.thread;
    return options->load(options->context, &filter);
}

static json_t *id_or_null(uint32_t id) { return id == MODEL_NONE ? json_null() : page_figure(id); }

static void add_findings(json_t *list, const model *fullest, const model *part,
                         const choice *chosen) {
    json_t *entry = json_pack(
        "{so so so ss? sb sb s[]}", "process", id_or_null(chosen->process), "thread",
        id_or_null(chosen->thread), "region", page_text(chosen->region), "state",
        chosen->states ? model_state_name((uint32_t)g_bit_nth_lsf(chosen->states, -1)) : NULL,
        "hideStartup", chosen->is_steady, "hideLibraries", chosen->hides_libraries, "findings");
    json_array_append_new(list, entry);
    if (!part)
        return;
    g_auto(page) own;
    page_begin(&own, part);
    page_share_ids(&own, fullest);
    page_add_findings(&own, entry);
}

void page_add_chosen_findings(page *out, const model *fullest, const html_options *options) {
    json_t *list = page_array(out->json, "chosenFindings");
    g_autoptr(GArray) choices = list_choices(out->profile, options);
    size_t readings = options->load ? MOST_BYTES_READ / MAX(options->profile_bytes, 1) : 0;
    for (guint i = 0; i < choices->len && json_array_size(list) < readings; i++) {
        const choice *chosen = &g_array_index(choices, choice, i);
        /* The page's main contents already have the findings for this switch with no other
         * choice. */
        if (chosen->rarity == (chosen->hides_libraries ? SWITCH : 0))
            continue;
        g_autoptr(model) part = load_choice(out->profile, options, chosen);
        add_findings(list, fullest, part, chosen);
    }
}

/* A type site's counts and state are joined over all processes, so the profile is loaded again for
 * each process. That is cheap, because it skips the streams of the others. */
bool page_add_sites_by_process(page *out, const model *fullest, const html_options *options,
                               GError **error) {
    const model *profile = out->profile;
    json_t *by_process = page_object(out->json, "sitesByProcess");
    for (uint32_t i = 0; options->load && profile->process_count > 1 && profile->site_count &&
                         i < MIN(profile->process_count, MOST_READINGS);
         i++) {
        choice chosen = {.process = profile->processes[i].id, .thread = MODEL_NONE};
        g_autoptr(model) part = load_choice(profile, options, &chosen);
        if (!part)
            continue;
        g_auto(page) own;
        page_begin(&own, part);
        page_share_ids(&own, fullest);
        if (!page_add_site_tables(&own, error))
            return false;
        g_autofree char *id = g_strdup_printf("%u", chosen.process);
        json_object_set(by_process, id, json_object_get(own.json, "tables"));
    }
    return true;
}
