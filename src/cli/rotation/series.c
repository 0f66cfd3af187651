#include "cli/rotation/series.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>
#include <vmscope/vmscope.h>

#include "cli/command.h"
#include "format/encode.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/file_sharing.h"

enum { LONGEST_COMMAND = 1 << 16, NUMBERS_BEFORE_REALTIME = 4 };

/* No stream is open in a file before the last so many: a stretch lasts a second or more. */
enum { MOST_UNFINISHED_FILES = 16 };

/* Two readings of the time of day at one boundary differ by less than this. */
#define REALTIME_SLACK_NS (UINT64_C(20) * VMS__MILLISECOND)

/* After its stretch, a file waits a moment for streams that began at the last instant, and longer
 * for one that has not ended: its process may be held up, or may have been killed. */
#define SHORTEST_WAIT_NS (UINT64_C(300) * VMS__MILLISECOND)
#define LONGEST_WAIT_NS (UINT64_C(10) * VMS__SECOND)

typedef struct stretch_file {
    uint64_t number;
    char *path;
    int descriptor; /* -1 once it is finished. */
    struct stat about;
    unsigned open_streams;
} stretch_file;

typedef struct stream_route {
    uint64_t stream;
    stretch_file *file;
    bool has_ended;
} stream_route;

struct series {
    series_plan plan;
    GString *command;
    GQueue files; /* Oldest first. */
    GHashTable *routes;
    uint64_t forgotten; /* Files that stay for good, and that no stream will add to. */
    int folder_mode;
    bool has_complained;
};

static void take_up_files(series *self);

series *series_new(const series_plan *plan) {
    series *self = g_new(series, 1);
    *self = (series){.plan = *plan,
                     .command = g_string_new(plan->command[0]),
                     .routes = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free)};
    struct stat folder;
    self->folder_mode = stat(plan->folder, &folder) == 0 ? (int)(folder.st_mode & 0777) : 0700;
    for (char *const *word = plan->command + 1; *word; word++)
        g_string_append(g_string_append_c(self->command, '\0'), *word);
    if (plan->is_recovery)
        take_up_files(self);
    return self;
}

static uint64_t present(const series *self) {
    return self->plan.is_recovery ? vms__realtime_ns() : vms_now_ns();
}

static uint64_t start_of(const series *self, uint64_t number) {
    return self->plan.from_ns + number * self->plan.period_ns;
}

static uint64_t stretch_at(const series *self, uint64_t moment) {
    return (MAX(moment, self->plan.from_ns) - self->plan.from_ns) / self->plan.period_ns;
}

/* A write that fails is taken back, so that it can be tried again. */
static bool append(int descriptor, const void *bytes, size_t size) {
    size_t written;
    int error = vms__file_write(&(vms__file){.descriptor = descriptor}, bytes, size, -1, &written);
    if (error && written && ftruncate(descriptor, lseek(descriptor, 0, SEEK_END) - (off_t)written))
        error = errno;
    errno = error;
    return !error;
}

/* -1 if the path no longer leads to the file that this run wrote. */
static int reopen(const series *self, const stretch_file *file, int access) {
    int descriptor = open(file->path, access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct stat now;
    uint8_t bytes[VMS__CHUNK_HEADER_SIZE];
    vms__chunk_header first;
    if (descriptor < 0 ||
        (fstat(descriptor, &now) == 0 && now.st_dev == file->about.st_dev &&
         now.st_ino == file->about.st_ino &&
         pread(descriptor, bytes, sizeof bytes, 0) == sizeof bytes &&
         vms__chunk_header_get(bytes, &first) && first.stream == self->plan.run_id))
        return descriptor;
    close(descriptor);
    return -1;
}

/* It is open to the same people as the file before it. A name may be taken if the clock has been
 * set back, and then the next second's will do. */
static int create(series *self, uint64_t realtime_ns, char **path) {
    const stretch_file *last = g_queue_peek_tail(&self->files);
    struct stat model = last ? last->about : (struct stat){0};
    if (last && last->descriptor >= 0)
        fstat(last->descriptor, &model);
    int descriptor = -1;
    g_mkdir_with_parents(self->plan.folder, self->folder_mode); /* It may have been removed. */
    errno = EEXIST;
    for (gint64 second = (gint64)(realtime_ns / VMS__SECOND); descriptor < 0 && errno == EEXIST;
         second++) {
        g_autoptr(GDateTime) start = g_date_time_new_from_unix_utc(second);
        g_autofree char *stamp = g_date_time_format(start, "%Y%m%dT%H%M%SZ");
        g_free(*path);
        *path = g_strdup_printf("%s/vmscope-%s-%016" PRIx64 ".vms", self->plan.folder, stamp,
                                self->plan.run_id);
        descriptor =
            open(*path, O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, last ? 0600 : 0666);
    }
    if (descriptor >= 0 && last)
        fchmod(descriptor, vms__file_take_owner(descriptor, &model));
    return descriptor;
}

static stretch_file *begin_file(series *self, uint64_t number) {
    uint64_t realtime_ns = vms__realtime_ns() - (present(self) - start_of(self, number));
    g_autofree char *path = NULL;
    int descriptor = create(self, realtime_ns, &path);
    if (descriptor < 0)
        return NULL;
    vms__encoder run = {0};
    vms__encode_run(&run, self->plan.run_id, realtime_ns, self->command->str,
                    MIN(self->command->len, LONGEST_COMMAND));
    g_autofree void *bytes = run.bytes;
    if (!append(descriptor, bytes, run.size)) {
        int error = errno;
        close(descriptor);
        unlink(path);
        errno = error;
        return NULL;
    }
    vms__file_mark_in_use(descriptor, true);
    stretch_file *file = g_new(stretch_file, 1);
    *file = (stretch_file){number, g_steal_pointer(&path), .descriptor = descriptor};
    fstat(descriptor, &file->about);
    g_queue_push_tail(&self->files, file);
    return file;
}

/* The first unfinished file from that stretch on, or else a new one. */
static stretch_file *file_for(series *self, uint64_t number) {
    stretch_file *found = NULL;
    for (GList *link = self->files.tail; link; link = link->prev) {
        stretch_file *file = link->data;
        if (file->number < number)
            break;
        if (file->descriptor >= 0)
            found = file;
    }
    const stretch_file *last = g_queue_peek_tail(&self->files);
    return found ? found : begin_file(self, last ? MAX(number, last->number + 1) : number);
}

static stream_route *add_route(series *self, uint64_t stream, stretch_file *file) {
    stream_route *route = g_new(stream_route, 1);
    *route = (stream_route){stream, file, false};
    g_hash_table_replace(self->routes, &route->stream, route);
    file->open_streams++;
    return route;
}

static void take_up_file(series *self, const char *path) {
    int descriptor = open(path, O_RDWR | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    if (descriptor < 0)
        return;
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    vms__scanner scanner = vms__scan_begin(mapped ? g_mapped_file_get_contents(mapped) : NULL,
                                           mapped ? g_mapped_file_get_length(mapped) : 0);
    vms__chunk chunk;
    if (!vms__scan_next(&scanner, &chunk) || chunk.header.stream != self->plan.run_id) {
        close(descriptor);
        return;
    }
    vms__span row = vms__take_span(&chunk.payload);
    vms__take_number(&row);
    uint64_t start_ns = vms__take_number(&row);
    /* The first file knows the boundaries better, in case the clock has been set since. */
    if (!self->files.length)
        self->plan.from_ns = start_ns;
    stretch_file *file = g_new(stretch_file, 1);
    *file = (stretch_file){stretch_at(self, start_ns + REALTIME_SLACK_NS), g_strdup(path),
                           .descriptor = descriptor};
    fstat(descriptor, &file->about);
    g_queue_push_tail(&self->files, file);
    while (vms__scan_next(&scanner, &chunk))
        if (chunk.header.type == VMS__CHUNK_STREAM)
            add_route(self, chunk.header.stream, file);
}

static int by_path(gconstpointer a, gconstpointer b) {
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void take_up_files(series *self) {
    g_autofree char *suffix = g_strdup_printf("-%016" PRIx64 ".vms", self->plan.run_id);
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) listing = g_dir_open(self->plan.folder, 0, NULL);
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_str_has_suffix(name, suffix))
            g_ptr_array_add(paths, g_build_filename(self->plan.folder, name, NULL));
    g_ptr_array_sort(paths, by_path);
    for (guint i = paths->len - MIN(paths->len, MOST_UNFINISHED_FILES); i < paths->len; i++)
        take_up_file(self, paths->pdata[i]);
}

static void finish_file(const series *self, stretch_file *file) {
    fstat(file->descriptor, &file->about);
    close(file->descriptor);
    file->descriptor = -1;
    if (!self->plan.is_recovery)
        self->plan.on_finished(file->path);
}

/* A backlog may span more files than a process can have open. */
static void finish_oldest_files(const series *self) {
    GList *link = self->files.tail;
    for (int newer = 0; link && newer < 4 * MOST_UNFINISHED_FILES; newer++)
        link = link->prev;
    if (link && ((stretch_file *)link->data)->descriptor >= 0)
        finish_file(self, link->data);
}

static stream_route *begin_route(series *self, const vms__chunk *chunk) {
    vms__span payload = chunk->payload, row = vms__take_span(&payload);
    for (int i = 0; i < NUMBERS_BEFORE_REALTIME; i++)
        vms__take_number(&row);
    uint64_t realtime_ns = vms__take_number(&row), monotonic_ns = vms__take_number(&row);
    uint64_t began_ns = self->plan.is_recovery ? realtime_ns + REALTIME_SLACK_NS : monotonic_ns;
    finish_oldest_files(self);
    stretch_file *file = file_for(self, stretch_at(self, MIN(began_ns, present(self))));
    return file ? add_route(self, chunk->header.stream, file) : NULL;
}

/* A process that was stopped for a while ends its stream in a file that is finished. */
static bool add_to(const series *self, const stretch_file *file, const vms__chunk *chunk) {
    int descriptor =
        file->descriptor >= 0 ? file->descriptor : reopen(self, file, O_RDWR | O_APPEND);
    if (descriptor < 0)
        return errno != EMFILE && errno != ENFILE;
    bool is_added = append(descriptor, chunk->payload.at - VMS__CHUNK_HEADER_SIZE,
                           VMS__CHUNK_HEADER_SIZE + chunk->header.length);
    int error = errno;
    if (descriptor != file->descriptor)
        close(descriptor);
    errno = error;
    return is_added;
}

static void note_end(stream_route *route, vms__span payload) {
    vms__span row = vms__take_span(&payload);
    vms__take_number(&row);
    bool has_ended = vms__take_number(&row) != VMS__END_TAKEN_BACK;
    route->file->open_streams += (unsigned)(route->has_ended - has_ended);
    route->has_ended = has_ended;
}

bool series_add(series *self, const vms__chunk *chunk) {
    if (chunk->header.type == VMS__CHUNK_MISSED) {
        const stretch_file *last = g_queue_peek_tail(&self->files);
        return !last || add_to(self, last, chunk);
    }
    stream_route *route = g_hash_table_lookup(self->routes, &chunk->header.stream);
    if (!route && chunk->header.type == VMS__CHUNK_STREAM && !(route = begin_route(self, chunk)))
        return false;
    if (route && !add_to(self, route->file, chunk))
        return false;
    if (route && chunk->header.type == VMS__CHUNK_END)
        note_end(route, chunk->payload);
    return true;
}

static gboolean leads_to(G_GNUC_UNUSED gpointer stream, gpointer route, gpointer file) {
    return ((stream_route *)route)->file == file;
}

static void free_file(gpointer pointer) {
    stretch_file *file = pointer;
    g_free(file->path);
    g_free(file);
}

static void forget(series *self, GList *link) {
    g_hash_table_foreach_remove(self->routes, leads_to, link->data);
    free_file(link->data);
    g_queue_delete_link(&self->files, link);
}

static void delete_file(series *self, const stretch_file *file) {
    int descriptor = reopen(self, file, O_RDONLY);
    if (descriptor < 0)
        return;
    close(descriptor);
    if (unlink(file->path) != 0 && !self->has_complained) {
        cli_warn("cannot delete %s: %s", file->path, g_strerror(errno));
        self->has_complained = true;
    }
}

void series_prune(series *self) {
    uint64_t keep = self->plan.keep;
    guint older = self->files.length - (guint)MIN(self->files.length, keep ? keep : 2);
    for (GList *link = self->files.head, *next; link && older--; link = next) {
        next = link->next;
        const stretch_file *file = link->data;
        if (file->descriptor >= 0 || (keep ? self->plan.is_needed(file->path) : file->open_streams))
            continue;
        if (keep)
            delete_file(self, file);
        else
            self->forgotten++;
        forget(self, link);
    }
}

void series_tend(series *self, bool is_over) {
    uint64_t now = present(self);
    for (GList *link = self->files.head; link; link = link->next) {
        stretch_file *file = link->data;
        uint64_t due = start_of(self, file->number + 1) +
                       (file->open_streams ? LONGEST_WAIT_NS : SHORTEST_WAIT_NS);
        if (file->descriptor >= 0 && (now >= due || is_over))
            finish_file(self, file);
    }
    series_prune(self);
}

void series_discard(series *self) {
    while (self->files.head) {
        const stretch_file *file = self->files.head->data;
        if (file->descriptor >= 0)
            close(file->descriptor);
        delete_file(self, file);
        forget(self, self->files.head);
    }
}

uint64_t series_count(const series *self) { return self->files.length + self->forgotten; }

void series_free(series *self) {
    g_queue_clear_full(&self->files, free_file);
    g_hash_table_unref(self->routes);
    g_string_free(self->command, TRUE);
    g_free(self);
}
