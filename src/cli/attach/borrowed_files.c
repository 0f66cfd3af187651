#include "cli/attach/borrowed_files.h"

#include <fcntl.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int borrow(int pid, int number, const char *kind, int flags) {
    g_autofree char *theirs = g_strdup_printf("/proc/%d/fd/%d", pid, number);
    int found = open(theirs, O_PATH | O_CLOEXEC);
    if (found < 0)
        return -1;
    g_autofree char *ours = g_strdup_printf("/proc/self/fd/%d", found);
    g_autofree char *name = g_file_read_link(ours, NULL);
    int file =
        name && g_str_has_prefix(name, kind) ? open(ours, flags | O_CLOEXEC | O_NONBLOCK) : -1;
    close(found);
    return file;
}

int borrow_pipe(int pid, int number, int flags) { return borrow(pid, number, "pipe:[", flags); }

int borrow_memory_file(int pid, int number) {
    return borrow(pid, number, "/memfd:vmscope-", O_RDWR);
}

int borrow_memory_file_named(int pid, const char *name) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd", pid);
    g_autofree char *wanted = g_strdup_printf("/memfd:%s ", name);
    g_autoptr(GDir) folder = g_dir_open(path, 0, NULL);
    for (const char *number; folder && (number = g_dir_read_name(folder));) {
        g_autofree char *link = g_build_filename(path, number, NULL);
        g_autofree char *found = g_file_read_link(link, NULL);
        if (found && g_str_has_prefix(found, wanted))
            return borrow_memory_file(pid, (int)strtol(number, NULL, 10));
    }
    return -1;
}
