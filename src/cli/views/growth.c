#include <stdlib.h>

#include "analyze/growth.h"
#include "cli/views/origins.h"

enum { BYTES_BEFORE = ORIGIN_FIRST_FREE_SUM, BYTES_AFTER };

typedef enum census_role { ROLE_NONE, ROLE_BEFORE, ROLE_AFTER, ROLE_AFTER_START } census_role;

/* Returns a phrase for what is compared, or NULL if no process has such censuses. */
static char *assign_roles(const report *request, census_role *roles) {
    const model *profile = request->profile;
    g_autoptr(GArray) spans = growth_spans(profile, request->from, request->to);
    growth_span last = {0};
    for (guint i = 0; i < spans->len; i++) {
        last = g_array_index(spans, growth_span, i);
        roles[last.after] = last.before == MODEL_NONE ? ROLE_AFTER_START : ROLE_AFTER;
        if (last.before != MODEL_NONE)
            roles[last.before] = ROLE_BEFORE;
    }
    if (spans->len != 1)
        return spans->len ? g_strdup_printf("Over %u processes", spans->len) : NULL;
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

static void add_figures(text_table *table, const subtotal *row,
                        const subtotal *total G_GNUC_UNUSED) {
    cell_estimate(table, row->sums[ORIGIN_BYTES], row->estimated);
    table_style(table, row->sums[ORIGIN_BYTES] > 0 ? STYLE_BAD : STYLE_GOOD);
    cell_estimate(table, row->sums[ORIGIN_COUNT], row->estimated);
    cell_estimate(table, row->sums[BYTES_BEFORE], row->estimated);
    cell_estimate(table, row->sums[BYTES_AFTER], row->estimated);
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
    g_auto(subtotals) changed = subtotals_new();
    EACH_SUBTOTAL(row, &origins) {
        if (row->sums[ORIGIN_BYTES] != 0 || row->sums[ORIGIN_COUNT] != 0)
            origins_add(subtotals_at(&changed, row->key), row);
    }
    origins_fill(table, request, &changed, true, add_figures);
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
