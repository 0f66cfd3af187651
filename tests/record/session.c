#include "session.h"

#include <glib/gstdio.h>
#include <pthread.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tables/tables.h"

vms_host host;
vms_recording *recording;
vms_thread *thread;
char *folder;
char *profile_path;

static model *loaded;
static GString *answer;

int session_setup(void **state) {
    (void)state;
    host = (vms_host){.size = sizeof host,
                      .runtime = "test",
                      .supported = VMS_RECORD_ALL,
                      .defaults = VMS_RECORD_CALLS,
                      .flags = VMS_HOST_TIERS | VMS_HOST_REPLACED | VMS_HOST_MUTABILITY};
    folder = g_dir_make_tmp("vmscope é XXXXXX", NULL);
    profile_path = g_build_filename(folder, "profile.vms", NULL);
    answer = g_string_new(NULL);
    return folder == NULL;
}

static void end_recording(void) {
    vms_thread_end(thread);
    thread = NULL;
    vms_stop(recording);
    vms_release(recording);
    recording = NULL;
}

int session_teardown(void **state) {
    (void)state;
    end_recording();
    g_clear_pointer(&loaded, model_destroy);
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_unlink(path);
    }
    g_rmdir(folder);
    g_free(folder);
    g_free(profile_path);
    g_string_free(answer, TRUE);
    return 0;
}

vms_options *options_of(const char *settings) {
    vms_options *options = vms_options_new();
    assert_int_equal(vms_options_set(options, "output", profile_path), VMS_OK);
    g_auto(GStrv) words = g_strsplit(settings, " ", -1);
    for (char **word = words; *word; word++) {
        g_auto(GStrv) parts = g_strsplit(*word, "=", 2);
        assert_int_equal(vms_options_set(options, parts[0], parts[1]), VMS_OK);
    }
    return options;
}

void start_with(vms_options *options) {
    assert_int_equal(vms_start(&host, options, &recording), VMS_OK);
    vms_options_free(options);
    thread = vms_thread_begin(recording, "main", 0, NULL);
    assert_non_null(thread);
}

void start(const char *settings) { start_with(options_of(settings)); }

const model *load_with(const model_filter *filter) {
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&loaded, model_destroy);
    loaded = model_load(profile_path, &(model_options){.filter = *filter}, &error);
    if (!loaded)
        fail_msg("%s", error->message);
    return loaded;
}

const model *load(void) { return load_with(&(model_filter){0}); }

void finish(void) {
    end_recording();
    load();
}

static void append_row(void *context, sqlite3_stmt *row, bool is_header) {
    (void)context;
    for (int i = 0; !is_header && i < sqlite3_column_count(row); i++) {
        const char *text = (const char *)sqlite3_column_text(row, i);
        g_string_append_printf(answer, "%s%s",
                               i             ? "|"
                               : answer->len ? " "
                                             : "",
                               text ? text : "NULL");
    }
}

const char *rows(const char *sql) {
    g_autoptr(GError) error = NULL;
    g_string_truncate(answer, 0);
    if (!tables_query(loaded, sql, append_row, NULL, &error))
        fail_msg("%s", error->message);
    return answer->str;
}

int64_t number(const char *sql) { return g_ascii_strtoll(rows(sql), NULL, 10); }

int64_t figure(const char *function, const char *column) {
    g_autofree char *sql =
        g_strdup_printf("select sum(%s) from functions where function = '%s'", column, function);
    return number(sql);
}

int64_t lost(const char *pattern) {
    g_autofree char *sql =
        g_strdup_printf("select sum(count) from losses where what glob '%s'", pattern);
    return number(sql);
}

const char *paths(void) {
    return rows("with recursive p(id, route) as (select id, '' from nodes where parent is null"
                " union all select n.id, route || '/' || function from p"
                " join nodes n on n.parent = p.id join functions f on f.id = function_id)"
                " select substr(route, 2), sum(calls) from p join nodes using (id)"
                " where calls > 0 group by route order by route");
}

vms_fn script(const char *name) { return vms_fn_intern(VMS_KIND_SCRIPT, name, "test.vm", 1); }

vms_fn phase(const char *name) { return vms_fn_intern(VMS_KIND_PHASE, name, NULL, 0); }

vms_fn region(const char *name) { return vms_fn_intern(VMS_KIND_REGION, name, NULL, 0); }

void enter(const char *name, uintptr_t token) {
    vms_enter(thread, script(name), VMS_TIER_INTERP, token);
}

void call(const char *name) {
    enter(name, 0);
    vms_exit(thread, 0);
}

uint64_t own_cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000 * MS + (uint64_t)now.tv_nsec;
}

uint64_t burn(uint64_t cpu_ns) {
    uint64_t start_ns = vms_now_ns();
    for (uint64_t until = own_cpu_ns() + cpu_ns; own_cpu_ns() < until;)
        for (volatile int i = 0; i < 10000; i++)
            continue;
    return vms_now_ns() - start_ns;
}

uint64_t doze(uint64_t ns) {
    uint64_t start_ns = vms_now_ns();
    g_usleep(ns / 1000);
    return vms_now_ns() - start_ns;
}

void avoid_parents_stacks(void) {
    pthread_attr_t larger;
    size_t size;
    pthread_getattr_default_np(&larger);
    pthread_attr_getstacksize(&larger, &size);
    pthread_attr_setstacksize(&larger, 2 * size);
    pthread_setattr_default_np(&larger);
}

static int missed_bounds;

void check_sampled(uint64_t value, uint64_t least, uint64_t most, const char *file, int line) {
    missed_bounds += value < least || value > most;
    _assert_in_range(value, least, most, file, line);
}

/* Each try has a process of its own, since tests leave names and signal handlers behind. */
int run_with_more_tries(const char *name, const struct CMUnitTest *tests, size_t count) {
    enum { TRIES = 3, ONLY_BOUNDS_MISSED = 75 };
    for (int tries = 0; tries < TRIES; tries++) {
        pid_t child = fork();
        if (child == 0) {
            int failed = _cmocka_run_group_tests(name, tests, count, NULL, NULL);
            exit(failed && failed == missed_bounds ? ONLY_BOUNDS_MISSED : failed != 0);
        }
        int status;
        if (waitpid(child, &status, 0) != child)
            return 1;
        if (!WIFEXITED(status) || WEXITSTATUS(status) != ONLY_BOUNDS_MISSED)
            return status != 0;
    }
    return 1;
}
