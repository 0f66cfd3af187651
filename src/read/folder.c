#include "read/folder.h"

#include <string.h>
#include <sys/stat.h>

#include "read/clock_time.h"
#include "read/file_survey.h"
#include "read/limits.h"
#include "read/streams.h"

/* The time in a file's name is rounded to a second, and each process begins its new stream a little
 * late. So a file may hold this much from outside its stretch. */
static const uint64_t SLACK_NS = 5 * NS_PER_SECOND;
static const uint64_t LEAST_GAP_NS = NS_PER_SECOND / 4;
enum { MOST_WARNINGS_OF_A_KIND = 5, MEMORY_PER_FILE_BYTE = 16 };

static const char NAME_PATTERN[] = "vmscope-########T######Z-xxxxxxxxxxxxxxxx.vms";
enum { NAME_TIME_AT = sizeof "vmscope-" - 1, NAME_TIME_LENGTH = sizeof "########T######Z" - 1 };

typedef struct folder_file {
    char *path;
    uint64_t run;
    uint64_t start_ns; /* As its name says. 0 for a file that was given alone. */
    uint64_t next_ns;  /* When the next file of its run starts, or 0. */
} folder_file;

struct profile_folder {
    char *path;
    row_set files;    /* By start. */
    GBytes *contents; /* Of a file that was given alone, which may be a pipe. */
    unsigned foreign_count;
    char *foreign_name;
};

static bool parse_name(const char *name, folder_file *file) {
    for (size_t i = 0; i < sizeof NAME_PATTERN; i++)
        if (NAME_PATTERN[i] == '#'   ? !g_ascii_isdigit(name[i])
            : NAME_PATTERN[i] == 'x' ? !g_ascii_isxdigit(name[i])
                                     : name[i] != NAME_PATTERN[i])
            return false;
    g_autofree char *stamp = g_strndup(name + NAME_TIME_AT, NAME_TIME_LENGTH);
    g_autoptr(GDateTime) start = g_date_time_new_from_iso8601(stamp, NULL);
    if (!start || g_date_time_to_unix(start) <= 0)
        return false;
    file->start_ns = (uint64_t)g_date_time_to_unix(start) * NS_PER_SECOND;
    file->run = g_ascii_strtoull(name + NAME_TIME_AT + NAME_TIME_LENGTH + 1, NULL, 16);
    return true;
}

static int by_name(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return strcmp(((const folder_file *)a)->path, ((const folder_file *)b)->path);
}

static void link_runs(profile_folder *folder) {
    typedef struct run_start {
        uint64_t run, start_ns;
    } run_start;
    g_auto(row_set) runs = KEYED_ROWS(run_start, run, NULL);
    for (uint32_t i = folder->files.count; i-- > 0;) {
        folder_file *file = rows_at(&folder->files, i);
        run_start *later = rows_add(&runs, &(run_start){.run = file->run});
        file->next_ns = later->start_ns;
        later->start_ns = file->start_ns;
    }
}

static bool list_files(profile_folder *folder, GError **error) {
    g_autoptr(GDir) listing = g_dir_open(folder->path, 0, error);
    if (!listing)
        return false;
    for (const char *name; (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder->path, name, NULL);
        folder_file file = {0};
        if (parse_name(name, &file)) {
            file.path = g_steal_pointer(&path);
            rows_put(&folder->files, &file);
        } else if (*name != '.' && !g_file_test(path, G_FILE_TEST_IS_DIR) &&
                   !folder->foreign_count++) {
            folder->foreign_name = g_strdup(name);
        }
    }
    if (!folder->files.count) {
        g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILE,
                    "cannot read %s: Is a directory, and holds no file that --rotate wrote",
                    folder->path);
        return false;
    }
    rows_sort(&folder->files, by_name);
    link_runs(folder);
    return true;
}

profile_folder *folder_open(const char *path, GError **error) {
    g_autoptr(profile_folder) folder = g_new(profile_folder, 1);
    *folder = (profile_folder){.path = g_strdup(path), .files = ROWS(folder_file, NULL)};
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return list_files(folder, error) ? g_steal_pointer(&folder) : NULL;
    rows_put(&folder->files, &(folder_file){.path = g_strdup(path)});
    folder->contents = profile_bytes(path, error);
    return folder->contents ? g_steal_pointer(&folder) : NULL;
}

void folder_free(profile_folder *folder) {
    ROWS_EACH(folder_file, file, &folder->files)
    g_free(file->path);
    rows_clear(&folder->files);
    g_clear_pointer(&folder->contents, g_bytes_unref);
    g_free(folder->foreign_name);
    g_free(folder->path);
    g_free(folder);
}

static bool survey(const profile_folder *folder, const folder_file *file, GString *chunks,
                   file_survey *found, GError **error) {
    /* Opening a named pipe would wait for ever. */
    if (!folder->contents && !g_file_test(file->path, G_FILE_TEST_IS_REGULAR)) {
        g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILE, "%s is gone, or is not a file",
                    file->path);
        return false;
    }
    g_autoptr(GBytes) bytes =
        folder->contents ? g_bytes_ref(folder->contents) : profile_bytes(file->path, error);
    return bytes && survey_file(bytes, file->path, chunks, found, error);
}

uint64_t folder_start_ns(profile_folder *folder) {
    file_survey found;
    ROWS_EACH(const folder_file, file, &folder->files)
    if (survey(folder, file, NULL, &found, NULL) && found.span.end_ns)
        return found.span.start_ns;
    return 0;
}

uint64_t folder_end_ns(profile_folder *folder) {
    file_survey found;
    for (uint32_t i = folder->files.count; i-- > 0;)
        if (survey(folder, rows_at(&folder->files, i), NULL, &found, NULL) && found.span.end_ns)
            return found.span.end_ns;
    return 0;
}

/* Whether a file may hold any of `wanted`, without opening it. The last file of a run has no
 * successor to say where it ends, but nothing in it is later than its last change. A copy may have
 * a later date, and is then only read in vain. */
static bool may_hold(const folder_file *file, model_span wanted) {
    if (!file->start_ns)
        return true;
    if (file->start_ns - SLACK_NS >= wanted.end_ns ||
        (file->next_ns && file->next_ns + SLACK_NS <= wanted.start_ns))
        return false;
    struct stat about;
    if (file->start_ns >= wanted.start_ns || stat(file->path, &about) != 0)
        return true;
    uint64_t changed_ns = (uint64_t)about.st_mtime * NS_PER_SECOND;
    return changed_ns < file->start_ns || changed_ns + SLACK_NS > wanted.start_ns;
}

static void G_GNUC_PRINTF(3, 4)
    warn(model_calendar *calendar, unsigned *count, const char *format, ...) {
    if (++*count > MOST_WARNINGS_OF_A_KIND)
        return;
    va_list values;
    va_start(values, format);
    g_ptr_array_add(calendar->warnings, g_strdup_vprintf(format, values));
    va_end(values);
}

static void warn_of_more(model_calendar *calendar, unsigned count, const char *what) {
    if (count > MOST_WARNINGS_OF_A_KIND)
        g_ptr_array_add(calendar->warnings,
                        g_strdup_printf("In all, there are %u %s.", count, what));
}

static int by_start(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const model_span *)a)->start_ns, ((const model_span *)b)->start_ns);
}

static bool is_gap(model_calendar *calendar, unsigned *count, uint64_t from_ns, uint64_t to_ns) {
    if (to_ns < from_ns + LEAST_GAP_NS)
        return false;
    g_autofree char *stretch = clock_stretch_text(from_ns, to_ns);
    warn(calendar, count, "No profile covers %s.", stretch);
    return true;
}

static void find_gaps(model_calendar *calendar, row_set *spans, model_span wanted) {
    rows_sort(spans, by_start);
    uint64_t origin = ((const model_span *)rows_at(spans, 0))->start_ns, reached = origin;
    unsigned count = 0;
    calendar->origin_ns = origin;
    if (wanted.start_ns)
        is_gap(calendar, &count, wanted.start_ns, origin);
    ROWS_EACH(const model_span, span, spans) {
        model_span gap = {reached - origin, span->start_ns - origin};
        if (is_gap(calendar, &count, reached, span->start_ns))
            g_array_append_val(calendar->gaps, gap);
        reached = MAX(reached, span->end_ns);
    }
    /* The last few seconds before now are no gap, since they may not have been written yet. */
    if (wanted.end_ns != UINT64_MAX && reached + SLACK_NS < clock_time_now())
        is_gap(calendar, &count, reached, MIN(wanted.end_ns, clock_time_now()));
    warn_of_more(calendar, count, "gaps");
}

static void explain_nothing(profile_folder *folder, model_span wanted,
                            const model_calendar *calendar, GError **error) {
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s holds nothing", folder->path);
    g_autofree char *from = wanted.start_ns ? clock_time_text(wanted.start_ns, false) : NULL;
    g_autofree char *to =
        wanted.end_ns != UINT64_MAX ? clock_time_text(wanted.end_ns, false) : NULL;
    if (from)
        g_string_append_printf(text, " from %s", from);
    if (to)
        g_string_append_printf(text, " up to %s", to);
    uint64_t end_ns = folder_end_ns(folder);
    g_autofree char *whole = end_ns ? clock_stretch_text(folder_start_ns(folder), end_ns) : NULL;
    if (whole)
        g_string_append_printf(text, "; it runs from %s", whole);
    if (calendar->warnings->len)
        g_string_append_printf(text, ". %s", (const char *)calendar->warnings->pdata[0]);
    g_set_error_literal(error, MODEL_ERROR, MODEL_ERROR_FILTER, text->str);
}

/* Adds a file's sound chunks, if it holds any of what is wanted. */
static void add_file(const profile_folder *folder, const folder_file *file, model_span wanted,
                     GString *chunks, row_set *spans, model_calendar *calendar, unsigned *faults) {
    g_autoptr(GError) fault = NULL;
    file_survey found;
    size_t before = chunks->len;
    if (!survey(folder, file, chunks, &found, &fault)) {
        warn(calendar, faults, "A file is left out: %s.", fault ? fault->message : file->path);
        g_string_truncate(chunks, before);
        return;
    }
    bool is_wanted = found.span.end_ns > wanted.start_ns && found.span.start_ns < wanted.end_ns;
    if (is_wanted)
        rows_put(spans, &found.span);
    else
        g_string_truncate(chunks, before);
    if (found.damaged_bytes && (is_wanted || !found.span.end_ns)) {
        calendar->damaged_bytes += found.damaged_bytes;
        warn(calendar, faults, "%s is %s. What was whole has been read.", file->path,
             found.is_only_cut_short ? "cut short" : "damaged");
    }
}

GBytes *folder_read(profile_folder *folder, uint64_t from_ns, uint64_t to_ns,
                    model_calendar *calendar, GError **error) {
    *calendar = (model_calendar){.gaps = g_array_new(FALSE, FALSE, sizeof(model_span)),
                                 .warnings = g_ptr_array_new_with_free_func(g_free)};
    model_span wanted = {from_ns, to_ns ? to_ns : UINT64_MAX};
    g_autoptr(GString) chunks = g_string_new(NULL);
    g_auto(row_set) spans = ROWS(model_span, NULL);
    uint64_t most_bytes = limits_system_memory() / MEMORY_PER_FILE_BYTE;
    unsigned faults = 0;
    ROWS_EACH(const folder_file, file, &folder->files) {
        if (!may_hold(file, wanted))
            continue;
        if (chunks->len > most_bytes) {
            g_set_error(error, MODEL_ERROR, MODEL_ERROR_LIMIT,
                        "%s holds more than memory allows; choose less with --from and --to",
                        folder->path);
            return NULL;
        }
        add_file(folder, file, wanted, chunks, &spans, calendar, &faults);
    }
    if (!spans.count) {
        explain_nothing(folder, wanted, calendar, error);
        return NULL;
    }
    warn_of_more(calendar, faults, "faulty files");
    find_gaps(calendar, &spans, wanted);
    if (folder->foreign_count)
        g_ptr_array_add(calendar->warnings,
                        g_strdup_printf("Only files that --rotate named are read. %s has %u more, "
                                        "such as %s.",
                                        folder->path, folder->foreign_count, folder->foreign_name));
    return g_string_free_to_bytes(g_steal_pointer(&chunks));
}

void calendar_clear(model_calendar *calendar) {
    g_clear_pointer(&calendar->gaps, g_array_unref);
    g_clear_pointer(&calendar->warnings, g_ptr_array_unref);
}
