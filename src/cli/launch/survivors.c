#include "cli/launch/survivors.h"

#include <fcntl.h>
#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Counted from the field after the name, in /proc/PID/stat. */
enum { STATE_FIELD = 0, START_TIME_FIELD = 19, MEMORY_FIELD = 20 };

enum { MOST_LOOKS = 100, PAUSE_BETWEEN_LOOKS_US = 2000 };

/* The kernel gives out process ids in rising order, and then begins again. No machine gets through
 * all of them in a brief run, since their number grows with its cores. */
enum { BRIEF_RUN_MS = 250, MOST_RECENT_IDS = 1000 };

/* Whether a process belongs to the run. Of two answers, the later in this list wins. */
typedef enum finding { NOT_OURS, UNCLEAR, OURS } finding;

typedef struct process_status {
    long id;
    uint64_t start_time; /* In the kernel's clock ticks since boot. */
    bool is_busy;
} process_status;

/* The text is empty if the file cannot be read. */
static void read_line(const char *path, char *text, size_t capacity) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t size = descriptor < 0 ? 0 : read(descriptor, text, capacity - 1);
    text[MAX(size, 0)] = '\0';
    if (descriptor >= 0)
        close(descriptor);
}

/* `at` is the space before a field, and so is the result. NULL past the last. */
static const char *skip_fields(const char *at, int count) {
    while (at && count--)
        at = strchr(at + 1, ' ');
    return at;
}

/* All zero for a process that has ended, and for a thread of the kernel. */
static process_status status_of(const char *pid) {
    char path[64], text[1024];
    g_snprintf(path, sizeof path, "/proc/%s/stat", pid);
    read_line(path, text, sizeof text);
    const char *state = skip_fields(strrchr(text, ')'), 1 + STATE_FIELD);
    const char *start = skip_fields(state, START_TIME_FIELD - STATE_FIELD);
    const char *memory = skip_fields(start, MEMORY_FIELD - START_TIME_FIELD);
    if (!memory || !strtoull(memory, NULL, 10))
        return (process_status){0};
    return (process_status){strtol(text, NULL, 10), strtoull(start, NULL, 10),
                            state[1] == 'R' || state[1] == 'D'};
}

static finding examine(const char *pid, const char *variable, uint64_t since) {
    process_status status = status_of(pid);
    if (!status.start_time || status.start_time < since)
        return NOT_OURS;
    gsize size = 0;
    g_autofree char *environment = NULL;
    g_autofree char *path = g_build_filename("/proc", pid, "environ", NULL);
    if (!g_file_get_contents(path, &environment, &size, NULL))
        return NOT_OURS;
    if (memmem(environment, size, variable, strlen(variable) + 1))
        return OURS;
    /* In the middle of exec, a process has no environment for a moment. */
    return !size && status.is_busy ? UNCLEAR : NOT_OURS;
}

static finding look_at_all(const char *variable, uint64_t since) {
    g_autoptr(GDir) processes = g_dir_open("/proc", 0, NULL);
    finding best = NOT_OURS;
    for (const char *pid; processes && best != OURS && (pid = g_dir_read_name(processes));) {
        finding found = g_ascii_isdigit(*pid) ? examine(pid, variable, since) : NOT_OURS;
        best = MAX(best, found);
    }
    return best;
}

/* 0 if the kernel does not tell. */
static long newest_id(void) {
    char text[32];
    read_line("/proc/sys/kernel/ns_last_pid", text, sizeof text);
    return strtol(text, NULL, 10);
}

static bool has_begun_lately(process_status process) {
    struct timespec now;
    uint64_t start_ms = process.start_time * 1000 / (uint64_t)sysconf(_SC_CLK_TCK);
    return clock_gettime(CLOCK_BOOTTIME, &now) == 0 &&
           (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000 - start_ms < BRIEF_RUN_MS;
}

/* Reading about every process of the machine would be a large part of a brief run, which needs to
 * look only at the ids after its own. /proc may be that of another namespace, with other ids. */
static finding look(const char *variable, process_status own) {
    if (own.id != getpid() || !has_begun_lately(own))
        return look_at_all(variable, own.start_time);
    finding best = NOT_OURS;
    /* A process may fork and end meanwhile, so the newest id is read again until it stays. */
    for (long id = own.id, newest; best != OURS && (newest = newest_id()) != id;) {
        if (newest < id || newest - own.id > MOST_RECENT_IDS)
            return look_at_all(variable, own.start_time);
        while (best != OURS && id < newest) {
            char pid[32];
            g_snprintf(pid, sizeof pid, "%ld", ++id);
            finding found = examine(pid, variable, own.start_time);
            best = MAX(best, found);
        }
    }
    return best;
}

bool survivors_exist(uint64_t run_id) {
    g_autofree char *variable = g_strdup_printf("VMSCOPE_RUN=%016" PRIx64, run_id);
    process_status own = status_of("self");
    finding found = look(variable, own);
    for (int looks = 1; found == UNCLEAR && looks < MOST_LOOKS; looks++) {
        g_usleep(PAUSE_BETWEEN_LOOKS_US);
        found = look(variable, own);
    }
    return found == OURS;
}
