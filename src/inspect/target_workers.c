#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "inspect/target.h"

typedef struct kinship {
    int pid, parent;
} kinship;

/* The state and the parent follow the name, which may hold any character. */
static int parent_of(int proc, const char *pid) {
    char path[32], text[128] = "";
    g_snprintf(path, sizeof path, "%s/stat", pid);
    int file = openat(proc, path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    const char *after_name = read(file, text, sizeof text - 1) > 0 ? strrchr(text, ')') : NULL;
    close(file);
    return after_name && strlen(after_name) > 4 ? (int)strtol(after_name + 4, NULL, 10) : 0;
}

GArray *target_workers(int pid) {
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(kinship));
    DIR *folder = opendir("/proc");
    int own = getpid();
    /* The kernel's own threads are in no session, and are the most on a large machine. */
    bool has_session = getsid(pid) > 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        kinship each = {(int)strtol(entry->d_name, NULL, 10), 0};
        if (each.pid && each.pid != own && each.pid != pid && (!has_session || getsid(each.pid)) &&
            (each.parent = parent_of(dirfd(folder), entry->d_name)))
            g_array_append_val(all, each);
    }
    if (folder)
        closedir(folder);
    GArray *workers = g_array_new(FALSE, FALSE, sizeof(int));
    for (guint next = 0;; pid = g_array_index(workers, int, next++)) {
        for (guint i = 0; i < all->len; i++)
            if (g_array_index(all, kinship, i).parent == pid)
                g_array_append_val(workers, g_array_index(all, kinship, i).pid);
        if (next == workers->len)
            return workers;
    }
}
