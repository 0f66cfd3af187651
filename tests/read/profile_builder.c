#include "profile_builder.h"

#include <stdlib.h>

#include "analyze/idle.h"
#include "tables/tables.h"

enum { RUN_ID = 77 };

static void end_chunk(profile_builder *file) {
    if (file->end > file->size)
        vms__chunk_end(file, true);
}

void builder_clear(profile_builder *file) { free(file->bytes); }

void begin_chunk(profile_builder *file, vms__chunk_type type) {
    end_chunk(file);
    vms__chunk_begin(file, type);
}

void finish_row(profile_builder *file, const char *const *texts) {
    for (; *texts; texts++)
        vms__row_text(file, *texts);
    vms__row_end(file);
}

static void define_names(profile_builder *file) {
    begin_chunk(file, VMS__CHUNK_FUNCTIONS);
    ROW_WITH(file, TEXTS("(profiler)"), VMS_FN_PROFILER, VMS_KIND_PHASE, 0);
    ROW_WITH(file, TEXTS("(gc)"), VMS_FN_GC, VMS_KIND_PHASE, 0);
    const char *scripts[] = {"main", "a", "b", "c"};
    for (uint64_t i = 0; i < G_N_ELEMENTS(scripts); i++)
        ROW_WITH(file, TEXTS(scripts[i], "main.lua"), FN_MAIN + i, VMS_KIND_SCRIPT, 10 * (i + 1));
    ROW_WITH(file, TEXTS("native"), FN_NATIVE, VMS_KIND_NATIVE, 0);
    ROW_WITH(file, TEXTS("library", "/usr/share/lib/util.lua"), FN_LIBRARY, VMS_KIND_SCRIPT, 5);
    ROW_WITH(file, TEXTS("region"), FN_REGION, VMS_KIND_REGION, 0);
    ROW_WITH(file, TEXTS("mark"), FN_MARK, VMS_KIND_PHASE, 0);
    begin_chunk(file, VMS__CHUNK_LABELS);
    ROW_WITH(file, TEXTS("table"), LABEL_TABLE);
    ROW_WITH(file, TEXTS("string"), LABEL_STRING);
    ROW_WITH(file, TEXTS("reason"), LABEL_REASON);
    begin_chunk(file, VMS__CHUNK_TIERS);
    ROW_WITH(file, TEXTS("interp"), VMS_TIER_INTERP);
    ROW_WITH(file, TEXTS("jit"), VMS_TIER_JIT);
    begin_chunk(file, VMS__CHUNK_META);
    vms__row_begin(file);
    finish_row(file, TEXTS("library", "/usr/share/lib/"));
}

void begin_process(profile_builder *file, process_spec process) {
    static const char command[] = "lua\0my main.lua";
    end_chunk(file);
    if (!file->size)
        vms__encode_run(file, RUN_ID, 1700000000000 * MS, command, sizeof command - 1);
    file->stream += 1000;
    file->sequence = 0;
    begin_chunk(file, VMS__CHUNK_STREAM);
    vms__row_begin(file);
    VMS__NUMBERS(file, RUN_ID, process.pid ? process.pid : file->stream, process.parent_pid, 0, 0,
                 5000 + process.start_ns, process.features, process.features, process.flags, 1000,
                 process.alloc_rate, 1000 * MS);
    vms__row_text(file, "Test 1.0");
    vms__row_bytes(file, command, sizeof command - 1);
    finish_row(file, TEXTS("/project", "1.0.0"));
    define_names(file);
    begin_chunk(file, VMS__CHUNK_THREADS);
    ROW_WITH(file, TEXTS("main"), 1, 0, 0, 0, 0);
}

static uint64_t cost_field(uint64_t ns) { return ns ? ns * 1000 + 1 : 0; }

void add_interval(profile_builder *file, uint64_t second, uint64_t script_call,
                  uint64_t native_call, uint64_t allocation) {
    HEADED(file, VMS__CHUNK_INTERVAL, second * 1000 * MS, (second + 1) * 1000 * MS, 900 * MS, 4097,
           0, 1000, 0, cost_field(script_call), cost_field(native_call), cost_field(allocation));
}

void add_tree(profile_builder *file, uint64_t thread, const node_spec *nodes, size_t count) {
    HEADED(file, VMS__CHUNK_NODES, thread, 1);
    for (size_t i = 0; i < count; i++)
        VMS__ROW(file, i + 1 - nodes[i].parent, nodes[i].fn, nodes[i].tier, vms__zigzag(10));
    HEADED(file, VMS__CHUNK_METRICS, thread);
    for (size_t i = 0; i < count; i++)
        VMS__ROW(file, 1, nodes[i].calls, nodes[i].time_ns, nodes[i].time_ns);
}

void add_places(profile_builder *file, uint64_t thread, const place_spec *places, size_t count) {
    HEADED(file, VMS__CHUNK_PLACES, thread, 1);
    for (size_t i = 0; i < count; i++)
        VMS__ROW(file, i + 1 - places[i].parent,
                 vms__zigzag(places[i].node - (i ? places[i - 1].node : 0)), places[i].line);
}

void add_samples(profile_builder *file, uint64_t thread, const sample_spec *samples, size_t count) {
    HEADED(file, VMS__CHUNK_SAMPLES, thread);
    sample_spec last = {0};
    for (const sample_spec *next = samples; next < samples + count; last = *next++)
        VMS__ROW(file, vms__zigzag(next->end_ms - last.end_ms), vms__zigzag(next->node - last.node),
                 vms__zigzag(next->place - last.place),
                 vms__zigzag((next->cpu_ms - last.cpu_ms) * MS), next->off_cpu_ms * MS,
                 vms__zigzag(next->cpu_ms + next->off_cpu_ms - last.cpu_ms - last.off_cpu_ms),
                 next->state, next->tier, next->phase, next->holder);
}

void end_process(profile_builder *file) {
    HEADED(file, VMS__CHUNK_END, 0);
    end_chunk(file);
}

static void add_busy_second(profile_builder *file, uint64_t second) {
    add_interval(file, second, 100 + 20 * second, 50, 30 + second);
    HEADED(file, VMS__CHUNK_METRICS, 1, second * MS);
    VMS__ROW(file, 2, 100000 * second, 90 * MS, 80 * MS);
    VMS__ROW(file, 2, 50000, 40 * MS, 40 * MS, 7);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_SAMPLE, vms__zigzag(2), 90, 90 * MS, 21, 0, VMS_TIER_JIT, FN_A);
    VMS__ROW(file, VMS__DETAIL_ALLOC, 0, 10000 * second, 560000, 22, LABEL_TABLE);
    VMS__ROW(file, VMS__DETAIL_PHASE_ESTIMATE, 0, MS, MS, 0, 0, 0, VMS_FN_GC);
    VMS__ROW(file, VMS__DETAIL_LOCK, vms__zigzag(2), 2, 3 * MS, 0, LABEL_REASON);
    VMS__ROW(file, VMS__DETAIL_JIT + VMS_JIT_DEOPT_ONE, vms__zigzag(-3), 9, 0, 12, LABEL_REASON, 0,
             FN_MAIN, FN_C, 41);
    HEADED(file, VMS__CHUNK_COLLECTIONS, second, 1, VMS_GC_FULL, LABEL_REASON, second * MS, MS + 1);
    HEADED(file, VMS__CHUNK_FREES, second, LABEL_TABLE, VMS__AGE_YOUNG, 5, 280);
    VMS__ROW(file, 0, LABEL_STRING, VMS__AGE_OLD, 1, 30);
    HEADED(file, VMS__CHUNK_CENSUS, second, VMS__CENSUS_PEAK, second * 1000 * MS);
    VMS__ROW(file, 1, 2, 22, LABEL_TABLE, VMS__LIVE_MUTABLE, 10 * second, 560 * second);
    VMS__ROW(file, 0, 0, 0, LABEL_STRING, 0, 3, 90);
    begin_chunk(file, VMS__CHUNK_COUNTERS);
    ROW_WITH(file, TEXTS("cache", "hits", "Lookups that hit", "count"), 11);
    begin_chunk(file, VMS__CHUNK_HISTOGRAMS);
    ROW_WITH(file, TEXTS("depth"), VMS_SCALE_LOG2, 4);
    VMS__ROW(file, second % 4, 6);
    HEADED(file, VMS__CHUNK_SITES, 1, 0, FN_A, 23, LABEL_REASON, 0, 1, 10 * second, 2, second);
    VMS__ROW(file, 2, VMS__SITE_TARGET | VMS__SITE_FINAL, FN_B, 31, LABEL_REASON, 0, FN_C, 4);
    begin_chunk(file, VMS__CHUNK_LOSSES);
    ROW_WITH(file, TEXTS("events"), 2);
}

void build_full_profile(profile_builder *file) {
    vms_features all = VMS_RECORD_CALLS | VMS_RECORD_SAMPLES | VMS_RECORD_ALLOC | VMS_RECORD_LIVE |
                       VMS_RECORD_GC | VMS_RECORD_JIT | VMS_RECORD_TYPES | VMS_RECORD_LOCKS;
    PROCESS(file, .features = all, .flags = VMS_HOST_TIERS | VMS_HOST_MUTABILITY, .pid = 500);
    HEADED(file, VMS__CHUNK_OBSERVATIONS, 1, LABEL_TABLE);
    VMS__ROW(file, 2, LABEL_STRING, 3, VMS_TYPE_IMMEDIATE);
    begin_chunk(file, VMS__CHUNK_NOTES);
    ROW_WITH(file, TEXTS("Sizes are rounded."), VMS_RECORD_ALLOC, 0);
    add_interval(file, 0, 100, 50, 30);
    TREE(file, 1, {0, FN_MAIN, 1, 5 * MS}, {1, FN_A, 1000, 20 * MS, VMS_TIER_JIT},
         {2, FN_LIBRARY, 10, 9 * MS}, {3, FN_NATIVE, 10, MS}, {1, FN_REGION, 1}, {5, FN_B, 4, MS});
    for (uint64_t second = 1; second <= 4; second++)
        add_busy_second(file, second);
    end_process(file);

    PROCESS(file, .features = VMS_RECORD_CALLS, .pid = 501, .parent_pid = 500, .start_ns = MS);
    ROW_WITH(file, TEXTS("worker"), 2, 1, 0, 5, 90);
    add_interval(file, 0, 0, 0, 0);
    TREE(file, 1, {0, FN_MAIN, 1, MS}, {1, FN_C, 3, MS}, {2, FN_C, 2, MS});
    TREE(file, 2, {0, FN_B, 1, 7 * MS});
    end_process(file);
}

static void add_sampled_second(profile_builder *file, uint64_t second, uint64_t threads_cpu_ms) {
    HEADED(file, VMS__CHUNK_INTERVAL, second * 1000 * MS, (second + 1) * 1000 * MS,
           (threads_cpu_ms + 10 + 50) * MS, 4097, 0, 1000, 0, 0, 0, 0, 10 * MS + 1, 50 * MS + 1);
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_ALLOC, vms__zigzag(3), 10, 1000, 7, LABEL_TABLE, 0, 0, 0, 0, 0, 4);
    VMS__ROW(file, VMS__DETAIL_LOCK, vms__zigzag(1), 2, 4 * MS, 0, LABEL_REASON, 0, 0, 0, 0, 0, 4);
    HEADED(file, VMS__CHUNK_COLLECTIONS, second + 1, 1, 0, 0, (second * 1000 + 500) * MS, MS + 1);
}

/* main:11 calls a. Line 21 of that calls a native function, and line 22 the library, whose line 7
 * calls a native function too. The worker queues for the global lock in b, and then runs. */
void build_sampled_profile(profile_builder *file) {
    PROCESS(file,
            .features = VMS_RECORD_SAMPLES | VMS_RECORD_ALLOC | VMS_RECORD_LIVE | VMS_RECORD_GC |
                        VMS_RECORD_LOCKS,
            .flags = VMS__STREAM_STATES | VMS_HOST_TIERS);
    ROW_WITH(file, TEXTS("worker"), 2, 1, 0, 0, 0);
    TREE(file, 1, {0, FN_MAIN}, {1, FN_A}, {2, FN_LIBRARY}, {3, FN_NATIVE}, {2, FN_NATIVE});
    PLACES(file, 1, {0, 1, 11}, {1, 2, 21}, {1, 2, 22}, {3, 3, 7});
    TREE(file, 2, {0, FN_B});
    PLACES(file, 2, {0, 1, 31});
    add_sampled_second(file, 0, 700);
    SAMPLES(file, 1, {100, 2, 2, 100}, {300, 5, 2, 200}, {700, 3, 4, 400, .tier = VMS_TIER_JIT});
    SAMPLES(file, 2, {700, 1, 1, 0, 700, VMS_STATE_GLOBAL_LOCK, 1});
    add_sampled_second(file, 1, 1350);
    SAMPLES(file, 1, {1950, 4, 4, 0, 1250, VMS_STATE_BLOCKED}, {2000, 2, 1, 50});
    SAMPLES(file, 2, {2000, 1, 1, 1300});
    HEADED(file, VMS__CHUNK_CENSUS, 1, VMS__CENSUS_EXIT, 1999 * MS);
    VMS__ROW(file, 1, 3, 7, LABEL_TABLE, 0, 3, 300, 4);
    end_process(file);
}

model *load_filtered(profile_builder *file, model_filter filter) {
    end_chunk(file);
    g_autoptr(GError) error = NULL;
    model *profile = model_load_bytes(
        file->bytes, file->size, "test.vms",
        &(model_options){.filter = filter, .is_idle = idle_is_wait_for_work}, &error);
    g_assert_no_error(error);
    check_invariants(profile);
    return profile;
}

model *load(profile_builder *file) { return load_filtered(file, (model_filter){0}); }

static void append_row(void *context, sqlite3_stmt *row, bool is_header) {
    GString *rows = context;
    for (int i = 0; !is_header && i < sqlite3_column_count(row); i++) {
        const char *text = (const char *)sqlite3_column_text(row, i);
        g_string_append(rows, i ? "," : rows->len ? "; " : "");
        g_string_append(rows, text ? text : "NULL");
    }
}

const char *query(const model *profile, const char *sql) {
    static GString *rows;
    rows = rows ? g_string_truncate(rows, 0) : g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    tables_query(profile, sql, append_row, rows, &error);
    g_assert_no_error(error);
    return rows->str;
}

char *describe_profile(const model *profile) {
    return g_strdup(query(
        profile,
        "SELECT * FROM meta; SELECT * FROM processes; SELECT * FROM threads;"
        "SELECT function, calls, round(self_ns / 1e4), round(total_cpu_ns / 1e4), raw_self_ns,"
        "  samples FROM functions ORDER BY 1;"
        "SELECT * FROM timeline; SELECT * FROM gcs; SELECT * FROM censuses; SELECT * FROM notes;"
        "SELECT function, site_line, samples FROM lines ORDER BY 1, 2;"
        "SELECT function, site_line, round(total_ns / 1e4), round(self_cpu_ns / 1e4) FROM lines "
        "  ORDER BY 1, 2;"
        "SELECT function, site_line, state, time_ns, holder FROM states ORDER BY 1, 2, 3, 4;"
        "SELECT function, tier, entries FROM tiers ORDER BY 1, 2;"
        "SELECT function, site_line, type, count, bytes FROM allocations ORDER BY 1, 2, 3;"
        "SELECT census, function, type, count, bytes FROM live ORDER BY 1, 2, 3;"
        "SELECT function, lock, waits, wait_ns FROM locks ORDER BY 1, 2;"
        "SELECT function, kind, reason, count, cause_function, cause_line FROM deopts;"
        "SELECT * FROM frees ORDER BY 1, 2; SELECT * FROM counters; SELECT * FROM histograms;"
        "SELECT function, state, observations FROM sites ORDER BY 1;"
        "SELECT type, shape, count FROM site_types ORDER BY 1; SELECT * FROM losses ORDER BY 1"));
}
