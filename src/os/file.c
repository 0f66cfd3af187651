#include "os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "os/file_sharing.h"
#include "os/private_descriptors.h"

/* Programs count on getting the lowest free descriptor, so ours stay far above theirs. */
enum { HIGH_DESCRIPTOR = 900, MOST_FILES = 4, FEW_DESCRIPTORS = 64 };

enum { LONGEST_WAIT_FOR_A_READER_MS = 1000 };

void vms__file_adopt(vms__file *file, int descriptor) {
    struct stat status = {0};
    fstat(descriptor, &status);
    file->descriptor = descriptor;
    file->device = status.st_dev;
    file->inode = status.st_ino;
    file->regular = S_ISREG(status.st_mode);
}

static int open_high(vms__file *file, int flags, mode_t mode) {
    int low = open(file->path, flags | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, mode);
    if (low < 0)
        return errno;
    int high = -1, top = getdtablesize() - MOST_FILES;
    for (int least = top < HIGH_DESCRIPTOR ? top : HIGH_DESCRIPTOR; high < 0 && least > low;
         least /= 2)
        high = fcntl(low, F_DUPFD_CLOEXEC, least);
    if (high >= 0)
        close(low);
    vms__file_adopt(file, high >= 0 ? high : low);
    return 0;
}

static int open_with_mode(vms__file *file, const char *path, int flags, mode_t mode) {
    char directory[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(directory, sizeof directory))
        return errno;
    size_t size = strlen(directory) + strlen(path) + 2;
    vms__file opened = {.path = malloc(size), .flags = flags & ~(O_CREAT | O_EXCL | O_TRUNC)};
    if (!opened.path)
        return ENOMEM;
    snprintf(opened.path, size, "%s%s%s", directory, directory[0] ? "/" : "", path);
    int error = open_high(&opened, flags, mode);
    if (error)
        free(opened.path);
    else
        *file = opened;
    return error;
}

int vms__file_open(vms__file *file, const char *path, int flags) {
    return open_with_mode(file, path, flags, 0666);
}

int vms__file_create_like(vms__file *file, const char *path, int flags, const struct stat *model) {
    int error = open_with_mode(file, path, flags | O_CREAT, 0600);
    if (!error)
        fchmod(file->descriptor, vms__file_take_owner(file->descriptor, model));
    return error;
}

bool vms__file_is_ours(const vms__file *file) {
    struct stat status;
    return file->descriptor >= 0 && fstat(file->descriptor, &status) == 0 &&
           status.st_dev == file->device && status.st_ino == file->inode;
}

void vms__file_let_go(vms__file *file) {
    if (file->path && vms__file_is_ours(file))
        close(file->descriptor);
    file->descriptor = -1;
}

void vms__file_close(vms__file *file) {
    vms__file_let_go(file);
    free(file->path);
    *file = (vms__file){0};
}

/* The reader of a pipe would take the gap for the end. */
void vms__file_spare_descriptor(vms__file *file) {
    if (file->regular && getdtablesize() <= FEW_DESCRIPTORS)
        vms__file_let_go(file);
}

int vms__file_regain(vms__file *file) {
    return vms__file_is_ours(file) ? 0 : open_high(file, file->flags, 0);
}

typedef struct file_job {
    vms__file file;
    vms__file_work *work;
    void *context;
    int error;
} file_job;

static void use_privately(void *context) {
    file_job *job = context;
    int descriptor = vms__private_open(job->file.path, job->file.flags);
    if (descriptor < 0) {
        job->error = errno;
        return;
    }
    vms__file_adopt(&job->file, descriptor);
    job->error = job->work(&job->file, true, job->context);
    vms__private_close(descriptor);
}

int vms__file_use(vms__file *file, vms__file_work *work, void *context) {
    if (!file->path)
        return EBADF;
    if (vms__file_is_ours(file))
        return work(file, false, context);
    file_job job = {*file, work, context, 0};
    if (vms__with_private_descriptors(use_privately, &job)) {
        file->stalled = job.file.stalled;
        return job.error;
    }
    /* Taking one of the program's numbers for a moment does less harm than losing the profile. */
    int error = vms__file_regain(file);
    if (!error && (error = work(file, true, context)))
        vms__file_let_go(file);
    vms__file_spare_descriptor(file);
    return error;
}

/* Goes on from `*written`. A file size limit or a closed pipe raises a signal that would end the
 * program. */
static int write_quietly(int descriptor, const char *bytes, size_t size, off_t offset,
                         size_t *written) {
    sigset_t fatal, previous;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGXFSZ);
    sigaddset(&fatal, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &fatal, &previous);
    int error = 0;
    while (*written < size && !error) {
        size_t left = size - *written;
        ssize_t count = offset < 0
                            ? write(descriptor, bytes + *written, left)
                            : pwrite(descriptor, bytes + *written, left, offset + (off_t)*written);
        if (count > 0)
            *written += (size_t)count;
        else if (count == 0 || errno != EINTR)
            error = count ? errno : EIO;
    }
    if (error == EFBIG || error == EPIPE)
        sigtimedwait(&fatal, NULL, &(struct timespec){0, 0});
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    return error;
}

/* False if a pipe or a terminal stays full. */
static bool await_room(int descriptor) {
    struct pollfd wanted = {.fd = descriptor, .events = POLLOUT};
    int ready = poll(&wanted, 1, LONGEST_WAIT_FOR_A_READER_MS);
    return ready > 0 || (ready < 0 && errno == EINTR);
}

/* A reader that has once been waited for in vain is not waited for again until it takes something.
 */
int vms__file_write(vms__file *file, const void *bytes, size_t size, off_t offset,
                    size_t *written) {
    bool stalled = __atomic_load_n(&file->stalled, __ATOMIC_RELAXED);
    int error;
    *written = 0;
    do {
        size_t before = *written;
        error = write_quietly(file->descriptor, bytes, size, offset, written);
        stalled &= *written == before;
    } while (error == EAGAIN && !stalled && await_room(file->descriptor));
    __atomic_store_n(&file->stalled, error == EAGAIN, __ATOMIC_RELAXED);
    return error;
}

/* Text from the program must not break the line, or reach a terminal as a command. */
static size_t mask_controls(char *line) {
    size_t size = strlen(line);
    for (size_t i = 0; i + 1 < size; i++)
        if ((unsigned char)line[i] < ' ')
            line[i] = '?';
    return size;
}

void vms__file_write_line(vms__file *file, char *line) {
    size_t written;
    vms__file_write(file, line, mask_controls(line), -1, &written);
}

void vms__complain(const char *text) {
    char line[1024];
    snprintf(line, sizeof line, "vmscope: %.1000s\n", text);
    /* This descriptor is the program's, and blocks. A pipe with any room takes the whole line. */
    if (await_room(STDERR_FILENO))
        vms__file_write_line(&(vms__file){.descriptor = STDERR_FILENO}, line);
}
