#include <stdlib.h>
#include <string.h>

#include "cli/views/origins.h"

enum { BYTES_BEFORE = ORIGIN_FIRST_FREE_SUM, BYTES_AFTER };

typedef enum census_role { ROLE_NONE, ROLE_BEFORE, ROLE_AFTER, ROLE_AFTER_START } census_role;

/* Censuses of one process. With no `before`, growth counts from the start of the recording. */
typedef struct comparison {
    uint32_t before;
    uint32_t after;
} comparison;

static bool is_named(const model *profile, uint32_t census, const char *name) {
    g_autofree char *id = g_strdup_printf("%u", census);
    return strcmp(name, id) == 0 ||
           strcmp(name, model_census_reason_name(profile->censuses[census].reason)) == 0;
}

/* Timed and requested censuses are preferred, because they show the program in its steady state. */
static comparison choose(const report *request, uint32_t first, uint32_t end) {
    const model *profile = request->profile;
    comparison named = {MODEL_NONE, MODEL_NONE}, steady = named;
    for (uint32_t id = first; id < end; id++) {
        if (request->from && named.before == MODEL_NONE && is_named(profile, id, request->from))
            named.before = id;
        if (request->to && is_named(profile, id, request->to))
            named.after = id;
        vms__census_reason reason = profile->censuses[id].reason;
        if (reason == VMS__CENSUS_TIMER || reason == VMS__CENSUS_REQUEST) {
            steady.before = MIN(steady.before, id);
            steady.after = id;
        }
    }
    if (request->from && named.before == MODEL_NONE && strcmp(request->from, "start") != 0)
        return (comparison){MODEL_NONE, MODEL_NONE};
    comparison chosen = {request->from ? named.before : steady.before,
                         request->to ? named.after : steady.after};
    bool too_early = chosen.before != MODEL_NONE && chosen.after <= chosen.before;
    if (!request->to && (chosen.after == MODEL_NONE || too_early))
        chosen.after = end - 1;
    if (!request->from && chosen.before >= chosen.after)
        chosen.before = MODEL_NONE;
    return chosen;
}

/* Returns a phrase for what is compared, or NULL if no process has such censuses. */
static char *assign_roles(const report *request, census_role *roles) {
    const model *profile = request->profile;
    comparison last = {0};
    uint32_t processes = 0;
    for (uint32_t first = 0, end = 0; first < profile->census_count; first = end) {
        while (end < profile->census_count &&
               profile->censuses[end].process == profile->censuses[first].process)
            end++;
        comparison pair = choose(request, first, end);
        if (pair.after == MODEL_NONE || pair.after == pair.before)
            continue;
        roles[pair.after] = pair.before == MODEL_NONE ? ROLE_AFTER_START : ROLE_AFTER;
        if (pair.before != MODEL_NONE)
            roles[pair.before] = ROLE_BEFORE;
        last = pair;
        processes++;
    }
    if (processes != 1)
        return processes ? g_strdup_printf("Over %u processes", processes) : NULL;
    g_autofree char *before =
        last.before == MODEL_NONE ? g_strdup("the start") : phrase_census(profile, last.before);
    g_autofree char *after = phrase_census(profile, last.after);
    return g_strdup_printf("From %s to %s", before, after);
}

static void add_up(const report *request, const census_role *roles, subtotals *origins) {
    const model *profile = request->profile;
    for (uint32_t i = 0; i < profile->live_count; i++) {
        const model_live *entry = &profile->live[i];
        census_role role = roles[entry->census];
        bool predates = role == ROLE_AFTER_START && entry->node == MODEL_NONE;
        subtotal *row = role && !predates ? origin_row_of_live(origins, request, entry) : NULL;
        if (!row)
            continue;
        double sign = role == ROLE_BEFORE ? -1 : 1;
        row->sums[ORIGIN_COUNT] += sign * (double)entry->count;
        row->sums[ORIGIN_BYTES] += sign * (double)entry->bytes;
        row->sums[role == ROLE_BEFORE ? BYTES_BEFORE : BYTES_AFTER] += (double)entry->bytes;
    }
}

static int print(const report *request) {
    if (origins_lack_mutability(request))
        return EXIT_SUCCESS;
    g_autofree census_role *roles = g_new0(census_role, request->profile->census_count + 1);
    g_autofree char *compared = assign_roles(request, roles);
    if (!compared && (request->from || request->to))
        return cli_fail("--from and --to must name two censuses of one process; "
                        "'--view live' lists them");
    g_auto(subtotals) origins = subtotals_new();
    add_up(request, roles, &origins);

    g_autoptr(text_table) table = table_new();
    table_column(table, "bytes", COLUMN_BYTES, COLUMN_SIGNED);
    table_column(table, "count", COLUMN_COUNT, COLUMN_SIGNED);
    table_column(table, "before", COLUMN_BYTES, COLUMN_OPTIONAL);
    table_column(table, "after", COLUMN_BYTES, COLUMN_OPTIONAL);
    columns_origin(table, request);
    EACH_SUBTOTAL(row, &origins) {
        if (row->sums[ORIGIN_BYTES] == 0 && row->sums[ORIGIN_COUNT] == 0)
            continue;
        cell_estimate(table, row->sums[ORIGIN_BYTES], row->estimated);
        table_style(table, row->sums[ORIGIN_BYTES] > 0 ? STYLE_BAD : STYLE_GOOD);
        cell_estimate(table, row->sums[ORIGIN_COUNT], row->estimated);
        cell_estimate(table, row->sums[BYTES_BEFORE], row->estimated);
        cell_estimate(table, row->sums[BYTES_AFTER], row->estimated);
        cells_origin(table, request, row);
    }
    subtotal total = origins_total(&origins);
    g_autofree char *change = text_bytes(fabs(total.sums[ORIGIN_BYTES]));
    g_autofree char *caption =
        compared ? g_strdup_printf("%s, live data %s by %s%s.", compared,
                                   total.sums[ORIGIN_BYTES] < 0 ? "shrank" : "grew",
                                   total.estimated ? "~" : "", change)
                 : g_strdup("There is no census; 'vmscope run --census SECONDS' takes them.");
    return report_table(request, table, caption, "bytes");
}

const view growth_view = {"growth",
                          "What grew between the censuses --from and --to",
                          print,
                          30,
                          .needs = VMS_RECORD_LIVE,
                          .topics = VMS_RECORD_ALLOC,
                          .takes = TAKES_BY | TAKES_MUTABLE | TAKES_CENSUSES};
