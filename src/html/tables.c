/* The page's tables. They are queries, so the page and `vmscope query` cannot disagree.
 * web/src/tables.ts has the type of each row. */
#include "tables/tables.h"

#include "html/page.h"

typedef struct table_query {
    const char *name;
    uint32_t limit;
    const char *topic;
    /* What its rows are called, for the sentence that says that some are left out. */
    const char *rows;
    /* Columns whose names end in "fn" hold functions. */
    const char *sql;
} table_query;

/* A long run is drawn in so many slices of time. */
#define SLICE(count) "start_ns / (1 + (select max(start_ns) from timeline) / " #count ")"

#define CHOSEN_SITES                                                                               \
    "select s.* from sites s left join functions f on f.id = s.function_id"                        \
    " where observations > 0 order by state = 'monomorphic', state like 'skewed%',"                \
    " iif(distorted, calls, self_ns) desc, state, observations desc, s.id"

// clang-format off
static const table_query tables[] = {
    {"processes", 2000, "threads", "processes",
     "select id, pid, command, runtime, start_ns, duration_ns, paused_ns, cpu_ns, ending"
     " from processes"},
    {"threads", 2000, "threads", "threads: the busiest",
     "select id, process, name, kind, start_ns, end_ns from threads left join"
     " (select thread, sum(cpu_ns) as cpu_ns from activities group by 1)"
     " on thread = id order by cpu_ns desc"},
    {"timeline", 50000, "threads", "slices of the processes' timelines",
     "select process, min(start_ns) as start_ns, sum(duration_ns) as duration_ns,"
     " sum(cpu_ns) as cpu_ns, max(rss_bytes) as rss_bytes, max(heap_bytes) as heap_bytes,"
     " max(peak_rss_bytes) as peak_rss_bytes from timeline group by process, " SLICE(1000)},
    {"notes", 200, "notes", "notes", "select topic, text from notes"},
    {"losses", 200, "notes", "kinds of loss", "select what, count from losses"},
    {"phases", 200, "notes", "phases",
     "select function_id as fn, name, parent, count, self_ns, total_ns from phases where name != '(profiler)'"},
    {"lines", 40000, "source", "sampled lines: the costliest",
     "select function_id as fn, site_line as line, self_ns, total_ns, self_cpu_ns, total_cpu_ns,"
     " self_await_ns, await_ns from lines"
     " order by max(coalesce(self_ns, 0), coalesce(total_ns, 0), coalesce(await_ns, 0)) desc"},
    {"regions", 10000, "regions", "regions: those with the most time",
     "select function_id as fn, count, total_ns, p50_ns, p99_ns, max_ns, cpu_ns, await_ns,"
     " estimated from regions"},
    {"tiers", 10000, "jit", "rows of time by tier: the largest",
     "select function_id as fn, tier, entries, self_ns from tiers order by self_ns desc"},
    {"holders", 1000, "memory", "chains of references: those that hold the most",
     "select process, function_id as fn, site_line as line, type, chain, count, bytes from holders"
     " order by bytes desc"},
    {"ages", 10000, "memory", "freed types: the most frequent",
     "select type, sum(count * (age = 'young')) as young,"
     " sum(count * (age = 'survivor')) as survivor, sum(count * (age = 'old')) as old,"
     " sum(count) as count, sum(bytes) as bytes from frees group by 1 order by 5 desc"},
    /* Each collection is a row, until there are so many that those close in time are joined. */
    {"gcSeries", 200000, "gc", "points in the charts of collections",
     "select process, thread, min(start_ns) as start_ns, count(*) as joined,"
     " sum(triggered) as count, sum(triggered * is_full) as \"full\","
     " sum(triggered * duration_ns) as duration_ns, max(max_pause_ns) as max_pause_ns,"
     " sum(cleared_bytes) as cleared_bytes, max(heap_bytes) as heap_bytes from gcs group by 1, 2,"
     " start_ns / (select iif(count(*) > 20000, 1 + max(start_ns) / 2000, 1) from gcs)"},
    {"gcs", 5000, "gc", "collections in their table: the longest",
     "select seq, process, thread, iif(is_full, 'full', 'minor') as kind, cause, start_ns,"
     " duration_ns, max_pause_ns, cleared_bytes, cleared_objects, promoted_bytes, heap_bytes,"
     " iif((select max(pauses) > 1 from gcs), pauses, null) as pauses, cycle_ns"
     " from gcs order by duration_ns desc"},
    {"counters", 2000, "jit", "counters",
     "select grp, name, description, unit, value from counters"},
    {"histograms", 5000, "jit", "buckets of histograms",
     "select name, low, high, count from histograms"},
    /* Those of type sites come last. */
    {"siteStates", 100, NULL, NULL, "select state, count(*) as count from sites group by 1"},
    {"sites", 3000, "types", "type sites: the unstable and hot first",
     "select id, function_id as fn, site_line as line, operand, state, observations, stopped"
     " from (" CHOSEN_SITES ")"},
    {"seen", 3000 * VMS_SITE_WIDTH, NULL, NULL,
     "select * from (select site, type as name, count from site_types"
     " union all select site, target, count from site_targets)"
     " where site in (select id from (" CHOSEN_SITES " limit 3000)) order by count desc"},
};
// clang-format on
enum { SITE_TABLES = 3 };

typedef struct filling {
    page *out;
    size_t table; /* The index of the table after the current one. */
    json_t *rows;
    uint64_t kept[G_N_ELEMENTS(tables)];
    uint64_t totals[G_N_ELEMENTS(tables)];
} filling;

static json_t *cell_of(page *out, sqlite3_stmt *row, int column) {
    switch (sqlite3_column_type(row, column)) {
    case SQLITE_NULL:
        return json_null();
    case SQLITE_INTEGER:
        if (g_str_has_suffix(sqlite3_column_name(row, column), "fn"))
            return page_function(out, (uint32_t)sqlite3_column_int64(row, column));
        return json_integer(sqlite3_column_int64(row, column));
    default:
        return page_text((const char *)sqlite3_column_text(row, column));
    }
}

static void begin_table(filling *fill, sqlite3_stmt *header) {
    json_t *table =
        page_object(json_object_get(fill->out->json, "tables"), tables[fill->table++].name);
    json_t *columns = page_array(table, "columns");
    for (int i = 0; i < sqlite3_column_count(header); i++)
        json_array_append_new(columns, page_text(sqlite3_column_name(header, i)));
    fill->rows = page_array(table, "rows");
}

static void take_row(void *context, sqlite3_stmt *row, bool is_header) {
    filling *fill = context;
    if (is_header) {
        begin_table(fill, row);
        return;
    }
    if (++fill->totals[fill->table - 1] > tables[fill->table - 1].limit)
        return;
    json_t *cells = json_array();
    for (int i = 0; i < sqlite3_column_count(row); i++)
        json_array_append_new(cells, cell_of(fill->out, row, i));
    json_array_append_new(fill->rows, cells);
    fill->kept[fill->table - 1]++;
}

static bool add_tables_from(page *out, size_t first, GError **error) {
    g_autoptr(GString) sql = g_string_new(NULL);
    for (size_t i = first; i < G_N_ELEMENTS(tables); i++)
        g_string_append_printf(sql, "%s;", tables[i].sql);
    filling fill = {.out = out, .table = first};
    if (!tables_query(out->profile, sql->str, take_row, &fill, error))
        return false;
    for (size_t i = first; i < G_N_ELEMENTS(tables); i++)
        if (tables[i].rows)
            page_omit_rest(out, tables[i].topic, fill.kept[i], fill.totals[i], tables[i].rows);
    return true;
}

bool page_add_tables(page *out, GError **error) { return add_tables_from(out, 0, error); }

bool page_add_site_tables(page *out, GError **error) {
    return add_tables_from(out, G_N_ELEMENTS(tables) - SITE_TABLES, error);
}
