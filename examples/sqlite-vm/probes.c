#include "probes.h"

#include <stdio.h>
#include <string.h>
#include <vmscope/vmscope.h>

enum { WATCHED_COLUMNS = 8 };

/* All three stay NULL unless the program runs under `vmscope run`, and probes then do nothing. */
static vms_recording *recording;
static vms_thread *thread;
static vms_counter *instructions;

static sqlite3_mem_methods heap;

static void *report_allocation(void *block) {
    size_t bytes = block ? (size_t)heap.xSize(block) : 0;
    if (block && vms_alloc_wanted(thread, bytes))
        vms_alloc(thread, (uintptr_t)block, bytes, VMS_LABEL_BYTES, 0, 0);
    return block;
}

static void *profiled_malloc(int bytes) { return report_allocation(heap.xMalloc(bytes)); }

static void profiled_free(void *block) {
    vms_free(thread, (uintptr_t)block, 0, VMS_FREED_DIRECTLY);
    heap.xFree(block);
}

static void *profiled_realloc(void *block, int bytes) {
    uintptr_t old = (uintptr_t)block;
    void *moved = heap.xRealloc(block, bytes);
    if (moved)
        vms_free(thread, old, 0, VMS_FREED_DIRECTLY);
    return report_allocation(moved);
}

void profiler_start(void) {
    vms_host host = {
        .size = sizeof host,
        .runtime = "SQLite " SQLITE_VERSION,
        .supported = VMS_RECORD_CALLS | VMS_RECORD_ALLOC | VMS_RECORD_LIVE | VMS_RECORD_TYPES |
                     VMS_RECORD_TRACE,
        .defaults = VMS_RECORD_CALLS,
        .flags = VMS_HOST_NO_AGES,
    };
    if (vms_start(&host, NULL, &recording) != VMS_OK)
        return;
    thread = vms_thread_begin(recording, "main", 0, NULL);
    instructions = vms_counter_intern("vdbe", "instructions", "Bytecodes run", "count");

    if (vms_records(recording, VMS_RECORD_ALLOC)) {
        sqlite3_config(SQLITE_CONFIG_GETMALLOC, &heap);
        sqlite3_mem_methods profiled = heap;
        profiled.xMalloc = profiled_malloc;
        profiled.xFree = profiled_free;
        profiled.xRealloc = profiled_realloc;
        sqlite3_config(SQLITE_CONFIG_MALLOC, &profiled);
    }
}

void profiler_stop(void) {
    vms_thread_end(thread);
    thread = NULL;
    vms_stop(recording);
    vms_release(recording);
    recording = NULL;
}

int profiled_prepare(sqlite3 *db, const char *sql, sqlite3_stmt **statement, const char **rest) {
    vms_compile_begin(thread);
    int status = sqlite3_prepare_v2(db, sql, -1, statement, rest);
    vms_compile_end(thread);
    return status;
}

static vms_observation observation_of(int storage_class) {
    static const char *const names[] = {[SQLITE_INTEGER] = "integer",
                                        [SQLITE_FLOAT] = "real",
                                        [SQLITE_TEXT] = "text",
                                        [SQLITE_BLOB] = "blob",
                                        [SQLITE_NULL] = "null"};
    static vms_observation known[SQLITE_NULL + 1];
    if (!known[storage_class]) {
        vms_type type = {.name = vms_label_intern(names[storage_class])};
        known[storage_class] = vms_observation_intern(&type, NULL);
    }
    return known[storage_class];
}

int profiled_run(sqlite3_stmt *statement, const char *file, unsigned line,
                 void (*on_row)(sqlite3_stmt *statement)) {
    char name[60];
    const char *sql = sqlite3_sql(statement);
    snprintf(name, sizeof name, "%.*s", (int)strcspn(sql, "\r\n"), sql);
    vms_fn fn = thread ? vms_fn_intern(VMS_KIND_SCRIPT, name, file, line) : 0;

    /* SQL is dynamically typed, so each result column is a site. */
    vms_site *sites[WATCHED_COLUMNS] = {NULL};
    int watched = vms_records(recording, VMS_RECORD_TYPES) ? sqlite3_column_count(statement) : 0;
    watched = watched < WATCHED_COLUMNS ? watched : WATCHED_COLUMNS;
    for (int i = 0; i < watched; i++)
        sites[i] = vms_site_new(fn, line, vms_label_intern(sqlite3_column_name(statement, i)),
                                (uint32_t)vms_setting_of(recording, VMS_SETTING_TYPE_LIMIT));

    int status;
    vms_enter(thread, fn, VMS_TIER_INTERP, (uintptr_t)statement);
    while ((status = sqlite3_step(statement)) == SQLITE_ROW) {
        for (int i = 0; i < watched; i++)
            vms_observe(sites[i], observation_of(sqlite3_column_type(statement, i)));
        on_row(statement);
    }
    vms_exit(thread, (uintptr_t)statement);

    for (int i = 0; i < watched; i++)
        vms_site_free(sites[i]);
    vms_count(instructions, (uint64_t)sqlite3_stmt_status(statement, SQLITE_STMTSTATUS_VM_STEP, 0));
    vms_heap_size(recording, (uint64_t)sqlite3_memory_used());
    return status;
}
