#include "push/sender/queue.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SUFFIX_DIGITS = 16, DISK_BLOCK = 4096 };

/* In a shared place such as /var/tmp, someone else may have made the folder to have us send or
 * delete files of their choice. */
static bool folder_is_ours(const request_queue *queue) {
    struct stat about;
    if (lstat(queue->folder, &about) != 0)
        return false;
    errno = EPERM;
    return S_ISDIR(about.st_mode) && about.st_uid == geteuid();
}

static int by_name(const void *left, const void *right, void *context G_GNUC_UNUSED) {
    return strcmp(left, right);
}

static void list_files(const request_queue *queue, const char *suffix, GQueue *names) {
    g_autoptr(GDir) folder = folder_is_ours(queue) ? g_dir_open(queue->folder, 0, NULL) : NULL;
    for (const char *name; folder && (name = g_dir_read_name(folder));)
        if (g_str_has_suffix(name, suffix))
            g_queue_push_tail(names, g_strdup(name));
    g_queue_sort(names, by_name, NULL);
}

static char *path_of(const request_queue *queue, const char *name) {
    return g_build_filename(queue->folder, name, NULL);
}

void queue_open(request_queue *queue, const char *profiles_folder, const char *url,
                const char *tenant, guint64 most_bytes) {
    g_autofree char *recipient = g_strconcat(url, " ", tenant, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, recipient, -1);
    *queue = (request_queue){.folder = g_build_filename(profiles_folder, ".vmscope-push", NULL),
                             .suffix = g_strdup_printf(".%.*s", SUFFIX_DIGITS, digest),
                             .most_bytes = most_bytes,
                             .taken = -1};
    list_files(queue, queue->suffix, &queue->backlog);
}

void queue_close(request_queue *queue) {
    queue_return_taken(queue);
    rmdir(queue->folder); /* Only if it is empty. */
    g_queue_clear_full(&queue->backlog, g_free);
    g_free(queue->folder);
    g_free(queue->suffix);
}

bool queue_add(request_queue *queue, const char *name, GBytes *request) {
    if ((mkdir(queue->folder, S_IRWXU) != 0 && errno != EEXIST) || !folder_is_ours(queue))
        return false;
    g_autofree char *file = g_strconcat(name, queue->suffix, NULL);
    g_autofree char *path = path_of(queue, file);
    if (!g_file_set_contents_full(
            path, g_bytes_get_data(request, NULL), (gssize)g_bytes_get_size(request),
            G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING, S_IRUSR | S_IWUSR,
            NULL))
        return false;
    g_queue_push_tail(&queue->backlog, g_steal_pointer(&file));
    return true;
}

/* Takes a deleted request out of the backlog, so that the backlog does not grow through a long
 * outage. */
static void forget(request_queue *queue, const char *name) {
    GList *link = queue->backlog.head;
    while (link && !g_str_equal(link->data, name))
        link = link->next;
    if (link) {
        g_free(link->data);
        g_queue_delete_link(&queue->backlog, link);
    }
}

guint queue_trim(request_queue *queue) {
    GQueue names = G_QUEUE_INIT;
    list_files(queue, "", &names);
    guint64 bytes = 0;
    guint dropped = 0;
    for (char *name; (name = g_queue_pop_tail(&names)); g_free(name)) {
        g_autofree char *path = path_of(queue, name);
        struct stat about;
        if (lstat(path, &about) != 0)
            continue;
        bytes += ((guint64)about.st_size + DISK_BLOCK - 1) / DISK_BLOCK * DISK_BLOCK;
        bool is_taken = queue->taken >= 0 && g_str_equal(name, g_queue_peek_head(&queue->backlog));
        if (bytes > queue->most_bytes && !is_taken && unlink(path) == 0) {
            forget(queue, name);
            dropped++;
        }
    }
    return dropped;
}

/* A file that has no name once it is locked was sent by another run meanwhile. */
static GBytes *lock_and_read(int file) {
    struct stat about;
    if ((flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) || fstat(file, &about) != 0 ||
        !about.st_nlink)
        return NULL;
    g_autoptr(GMappedFile) contents = g_mapped_file_new_from_fd(file, FALSE, NULL);
    return contents ? g_mapped_file_get_bytes(contents) : NULL;
}

GBytes *queue_take(request_queue *queue) {
    for (; queue->backlog.length; g_free(g_queue_pop_head(&queue->backlog))) {
        g_autofree char *path = path_of(queue, g_queue_peek_head(&queue->backlog));
        queue->taken = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        GBytes *request = queue->taken >= 0 ? lock_and_read(queue->taken) : NULL;
        if (request)
            return request;
        queue_return_taken(queue);
    }
    return NULL;
}

void queue_return_taken(request_queue *queue) {
    if (queue->taken >= 0)
        close(queue->taken);
    queue->taken = -1;
}

void queue_remove_taken(request_queue *queue) {
    g_autofree char *name = g_queue_pop_head(&queue->backlog);
    g_autofree char *path = path_of(queue, name);
    unlink(path);
    queue_return_taken(queue);
}

void queue_postpone_taken(request_queue *queue) {
    g_queue_push_tail(&queue->backlog, g_queue_pop_head(&queue->backlog));
    queue_return_taken(queue);
}
