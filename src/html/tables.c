/* The page's tables. They are queries, so the page and `vmscope query` cannot disagree.
 * web/src/tables.ts has the type of each row. */
#include "tables/tables.h"

#include <string.h>

#include "html/page.h"

typedef struct page_table {
    const char *name;
    uint32_t limit;
    const char *rows; /* What they are, for the sentence that says that some are left out. */
    /* Columns whose names end in "fn" hold functions. A last column named "position" stands for
     * the row's number, so that rows which belong together are kept or left out together. */
    const char *sql;
} page_table;

/* A long run is drawn in so many slices of time. */
#define SLICE(count) "start_ns / (1 + (select max(start_ns) from timeline) / " #count ")"

/* The censuses whose rows the page holds: each peak and exit, and about ten others per process. */
#define CHOSEN_CENSUSES                                                                            \
    "select id from (select id, reason, row_number() over run - 1 as position,"                    \
    " count(*) over (partition by process) as total from censuses"                                 \
    " window run as (partition by process order by time_ns))"                                      \
    " where reason in ('peak', 'exit') or position >= total - 3 or position % (1 + total / 10) = " \
    "0"

#define JIT_EVENTS "(select * from deopts union all select * from compilations)"

#define CHOSEN_SITES                                                                               \
    "select s.* from sites s left join functions f on f.id = s.function_id"                        \
    " where observations > 0 order by state = 'monomorphic', state like 'skewed%',"                \
    " self_ns desc, state, observations desc, s.id"

// clang-format off
static const page_table tables[] = {
    {"processes", 1000, "processes",
     "select id, pid, command, runtime, start_ns, duration_ns, paused_ns, cpu_ns, ending"
     " from processes"},
    {"threads", 1000, "threads: the busiest",
     "select id, process, name, start_ns, end_ns, wall_ns, cpu_ns from threads left join"
     " (select thread, sum(wall_ns) as wall_ns, sum(cpu_ns) as cpu_ns from activities group by 1)"
     " on thread = id order by cpu_ns desc"},
    {"activity", 30000, "slices of the threads' activity",
     "select thread, min(start_ns) as start_ns, sum(duration_ns) as duration_ns, fn,"
     " sum(wall_ns) as wall_ns, sum(cpu_ns) as cpu_ns from (select *, first_value(function_id)"
     " over (partition by thread, " SLICE(150) " order by wall_ns desc) as fn from activities)"
     " group by thread, " SLICE(150)},
    {"timeline", 20000, "slices of the processes' timelines",
     "select process, min(start_ns) as start_ns, sum(duration_ns) as duration_ns,"
     " sum(cpu_ns) as cpu_ns, max(rss_bytes) as rss_bytes, max(heap_bytes) as heap_bytes"
     " from timeline group by process, " SLICE(1000)},
    {"notes", 200, "notes", "select topic, text from notes"},
    {"losses", 200, "kinds of loss", "select what, count from losses"},
    {"phases", 200, "phases", "select name, parent, count, self_ns, total_ns from phases" " where name != '(profiler)'"},
    {"lines", 20000, "sampled lines: the costliest",
     "select function_id as fn, site_line as line, self_ns from lines order by self_ns desc"},
    {"tiers", 10000, "rows of time by tier: the largest",
     "select function_id as fn, tier, entries, self_ns from tiers order by self_ns desc"},
    {"allocations", 10000, "allocating lines: the largest",
     "select function_id as fn, site_line as line, type, sum(count) as count,"
     " sum(bytes) as bytes, sum(replaced) as replaced from allocations"
     " group by 1, 2, 3 order by 5 desc"},
    {"allocatedTypes", 1000, "allocated types: the largest",
     "select type, sum(count) as count, sum(bytes) as bytes from allocations"
     " group by 1 order by 3 desc"},
    {"censuses", 5000, "censuses",
     "select id, process, time_ns, reason, count, bytes from censuses order by time_ns"},
    /* A place stays in every census or in none, or else it would seem to have grown from 0. */
    {"live", 15000, "rows of live data: those of the largest places",
     "select *, count(*) over (order by size desc, fn, line, type) as position"
     " from (select *, max(bytes) over (partition by fn, line, type) as size from (select census, function_id as fn, site_line as line, type,"
     " sum(count) as count, sum(bytes) as bytes from live where census in (" CHOSEN_CENSUSES ")"
     " group by 1, 2, 3, 4)) order by position"},
    {"ages", 1000, "freed types: the most frequent",
     "select type, sum(count * (age = 'young')) as young,"
     " sum(count * (age = 'survivor')) as survivor, sum(count * (age = 'old')) as old,"
     " sum(count) as count, sum(bytes) as bytes from frees group by 1 order by 5 desc"},
    {"gcTotals", 1, NULL,
     "select count(distinct process || ' ' || seq) as count,"
     " count(distinct iif(is_full, process || ' ' || seq, null)) as \"full\","
     " sum(duration_ns) as duration_ns, max(max_pause_ns) as max_pause_ns,"
     " sum(cleared_bytes) as cleared_bytes, max(estimated) as estimated from gcs"},
    {"gcSeries", 20000, "points in the charts of collections",
     "select process, min(start_ns) as start_ns, max(max_pause_ns) as max_pause_ns,"
     " max(duration_ns) as duration_ns, max(heap_bytes) as heap_bytes from gcs"
     " group by process, start_ns / (1 + (select max(start_ns) from gcs) / 2000)"},
    {"gcs", 2000, "collections in their table: the longest",
     "select seq, process, iif(is_full, 'full', 'minor') as kind, cause, start_ns, duration_ns,"
     " max_pause_ns, cleared_bytes, cleared_objects, promoted_bytes, heap_bytes from gcs"
     " order by duration_ns desc"},
    {"jitTotals", 100, NULL, "select kind, sum(count) as count, sum(time_ns) as time_ns from " JIT_EVENTS " group by 1"},
    /* The kinds take turns, so that a frequent one does not crowd the others out. */
    {"jitEvents", 10000, "places with JIT events: the most frequent of each kind",
     "select function_id as fn, site_line as line, kind, reason, cause_function_id as cause_fn,"
     " cause_line, sum(count) as count from " JIT_EVENTS " group by 1, 2, 3, 4, 5, 6"
     " order by row_number() over (partition by kind order by sum(count) desc)"},
    {"counters", 2000, "counters", "select grp, name, description, unit, value from counters"},
    {"histograms", 5000, "buckets of histograms", "select name, low, high, count from histograms"},
    {"siteStates", 100, NULL, "select state, count(*) as count from sites group by 1"},
    {"sites", 3000, "type sites: the unstable and hot first",
     "select id, function_id as fn, site_line as line, operand, state, observations"
     " from (" CHOSEN_SITES ")"},
    {"seen", 3000 * VMS_SITE_WIDTH, NULL,
     "select * from (select site, type as name, count from site_types"
     " union all select site, target, count from site_targets)"
     " where site in (select id from (" CHOSEN_SITES " limit 3000)) order by count desc"},
    {"locks", 5000, "pairs of locks and waiting functions: the longest to wait",
     "select function_id as fn, lock, sum(waits) as waits, sum(wait_ns) as wait_ns from locks"
     " group by 1, 2 order by 4 desc"},
};
// clang-format on

typedef struct filling {
    page *out;
    size_t table; /* The one after the current. */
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
    int last = sqlite3_column_count(row) - 1;
    uint64_t position = ++fill->totals[fill->table - 1];
    if (strcmp(sqlite3_column_name(row, last), "position") == 0)
        position = (uint64_t)sqlite3_column_int64(row, last);
    if (position > tables[fill->table - 1].limit)
        return;
    json_t *cells = json_array();
    for (int i = 0; i <= last; i++)
        json_array_append_new(cells, cell_of(fill->out, row, i));
    json_array_append_new(fill->rows, cells);
    fill->kept[fill->table - 1]++;
}

bool page_add_tables(page *out, GError **error) {
    g_autoptr(GString) sql = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        g_string_append_printf(sql, "%s;", tables[i].sql);
    page_object(out->json, "tables");
    filling fill = {.out = out};
    if (!tables_query(out->profile, sql->str, take_row, &fill, error))
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(tables); i++)
        if (tables[i].rows)
            page_omit_rest(out, fill.kept[i], fill.totals[i], tables[i].rows);
    return true;
}
