/* A file kept open inside a program that may close any descriptor, reuse its number, or change
 * directory. Functions that return an int give 0 or an errno value. */
#ifndef VMSCOPE_OS_FILE_H
#define VMSCOPE_OS_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>
#include <sys/types.h>

/* All zero is a closed file. */
typedef struct vms__file {
    char *path; /* Absolute. */
    int descriptor;
    int flags;
    dev_t device;
    ino_t inode;
    bool regular;
    bool stalled; /* The last write found the pipe full. Any thread that writes sets this. */
} vms__file;

int vms__file_open(vms__file *file, const char *path, int flags);

/* Makes a file that is open to the same people as `model`, and at no moment to more. */
int vms__file_create_like(vms__file *file, const char *path, int flags, const struct stat *model);
void vms__file_close(vms__file *file);

/* Makes an open descriptor the file's own. */
void vms__file_adopt(vms__file *file, int descriptor);

bool vms__file_is_ours(const vms__file *file);

/* Closes the descriptor, and keeps the path. */
void vms__file_let_go(vms__file *file);

/* Closes the descriptor if the process may have only a few, and so needs them all itself. */
void vms__file_spare_descriptor(vms__file *file);

/* Opens the path again if the descriptor is no longer ours. That takes the lowest free number for a
 * moment, so it is for the program's own threads. */
int vms__file_regain(vms__file *file);

/* `open` lasts for the call. With `is_reopened`, it is whatever the path names now. */
typedef int vms__file_work(vms__file *open, bool is_reopened, void *context);

/* Gives the result of `work`. If the descriptor is no longer ours, the work is done on a thread
 * with private descriptors, where the program's are out of reach. */
int vms__file_use(vms__file *file, vms__file_work *work, void *context);

/* Writes at `offset`, or at the end if that is negative, and raises no signal. `*written` may be
 * above 0 after a failure. EAGAIN is from a pipe that has taken nothing for a second. */
int vms__file_write(vms__file *file, const void *bytes, size_t size, off_t offset, size_t *written);

/* `line` ends with a newline. Its other control characters become question marks, in place. */
void vms__file_write_line(vms__file *file, char *line);

/* Writes "vmscope: " and a line on standard error, without stdio, whose locks are the program's. */
void vms__complain(const char *text);

#endif
