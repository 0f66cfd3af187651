#include "cli/launch/survivors.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

/* Counted from the field after the name, in /proc/PID/stat. */
enum { STATE_FIELD = 0, START_TIME_FIELD = 19, MEMORY_FIELD = 20 };

enum { MOST_LOOKS = 100, PAUSE_BETWEEN_LOOKS_US = 2000 };

/* In rising order of weight. */
typedef enum finding { NOT_OURS, UNCLEAR, OURS } finding;

typedef struct process_status {
    uint64_t start_time;
    bool is_busy;
} process_status;

static bool read_process_file(const char *pid, const char *name, char **contents, gsize *size) {
    g_autofree char *path = g_build_filename("/proc", pid, name, NULL);
    return g_file_get_contents(path, contents, size, NULL);
}

/* All zero for a process that has ended, and for a thread of the kernel. */
static process_status status_of(const char *pid) {
    g_autofree char *text = NULL;
    const char *name_end = read_process_file(pid, "stat", &text, NULL) ? strrchr(text, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + strlen(") ") : "", " ", -1);
    if (g_strv_length(fields) <= MEMORY_FIELD || g_str_equal(fields[MEMORY_FIELD], "0"))
        return (process_status){0};
    return (process_status){g_ascii_strtoull(fields[START_TIME_FIELD], NULL, 10),
                            strchr("RD", fields[STATE_FIELD][0]) != NULL};
}

static finding examine(const char *pid, const char *variable, uint64_t since) {
    process_status status = status_of(pid);
    if (!status.start_time || status.start_time < since)
        return NOT_OURS;
    gsize size = 0;
    g_autofree char *environment = NULL;
    if (!read_process_file(pid, "environ", &environment, &size))
        return NOT_OURS;
    if (memmem(environment, size, variable, strlen(variable) + 1))
        return OURS;
    /* In the middle of exec, a process has no environment for a moment. */
    return !size && status.is_busy ? UNCLEAR : NOT_OURS;
}

static finding look(const char *variable, uint64_t since) {
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    finding best = NOT_OURS;
    for (const char *pid; processes && best != OURS && (pid = g_dir_read_name(processes));) {
        finding found = g_ascii_isdigit(*pid) ? examine(pid, variable, since) : NOT_OURS;
        best = MAX(best, found);
    }
    return best;
}

bool survivors_exist(uint64_t run_id) {
    g_autofree char *variable = g_strdup_printf("VMSCOPE_RUN=%016" PRIx64, run_id);
    uint64_t since = status_of("self").start_time;
    finding found = look(variable, since);
    for (int looks = 1; found == UNCLEAR && looks < MOST_LOOKS; looks++) {
        g_usleep(PAUSE_BETWEEN_LOOKS_US);
        found = look(variable, since);
    }
    return found == OURS;
}
