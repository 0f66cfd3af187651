#include "inspect/descriptors.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

/* The kernel prints an address as words of eight digits, and then ":PORT". */
static char *endpoint_of(const char *text) {
    uint32_t words[4] = {0};
    size_t digits = strcspn(text, ":"), count = MIN(digits / 8, G_N_ELEMENTS(words));
    for (size_t i = 0; i < count; i++) {
        g_autofree char *word = g_strndup(text + 8 * i, 8);
        words[i] = strtoul(word, NULL, 16);
    }
    char address[INET6_ADDRSTRLEN];
    inet_ntop(count == 1 ? AF_INET : AF_INET6, words, address, sizeof address);
    return g_strdup_printf(count == 1 ? "%s:%lu" : "[%s]:%lu", address,
                           text[digits] ? strtoul(text + digits + 1, NULL, 16) : 0);
}

/* By the link of a socket's descriptor, such as "socket:[123]". */
static GHashTable *list_sockets(int pid) {
    GHashTable *sockets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (int is_six = 0; is_six < 2; is_six++) {
        g_autofree char *table = target_proc_file(pid, is_six ? "net/tcp6" : "net/tcp");
        for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
            char local[64], remote[64], inode[32];
            if (sscanf(line, "%*s %63s %63s %*s %*s %*s %*s %*s %*s %31s", local, remote, inode) <
                3)
                continue;
            bool listens = g_str_has_suffix(remote, ":0000");
            g_autofree char *endpoint = endpoint_of(listens ? local : remote);
            g_hash_table_insert(sockets, g_strdup_printf("socket:[%s]", inode),
                                g_strdup_printf("TCP %s %s", listens ? "on" : "to", endpoint));
        }
    }
    return sockets;
}

char *descriptor_name(target *process, int descriptor) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process->pid, descriptor);
    g_autofree char *link = g_file_read_link(path, NULL);
    if (!link)
        return g_strdup_printf("descriptor %d", descriptor);
    if (g_str_has_prefix(link, "socket:") && !process->sockets)
        process->sockets = list_sockets(process->pid);
    const char *socket = process->sockets ? g_hash_table_lookup(process->sockets, link) : NULL;
    return g_strdup_printf("descriptor %d (%s)", descriptor, socket ? socket : link);
}

/* A line is "1: FLOCK ADVISORY WRITE PID MAJOR:MINOR:INODE 0 EOF", and a waiter's has an arrow. */
int descriptor_lock_holder(const target *process, int descriptor) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process->pid, descriptor);
    g_autofree char *locks = NULL;
    struct stat status;
    if (stat(path, &status) || !g_file_get_contents("/proc/locks", &locks, NULL, NULL))
        return 0;
    g_autofree char *wanted = g_strdup_printf("%02x:%02x:%ju", major(status.st_dev),
                                              minor(status.st_dev), (uintmax_t)status.st_ino);
    int holder = 0;
    for (char *rest = locks, *line; (line = strsep(&rest, "\n"));) {
        char owner[16], file[64];
        if (strstr(line, "->") || sscanf(line, "%*s %*s %*s %*s %15s %63s", owner, file) < 2 ||
            strcmp(file, wanted) != 0)
            continue;
        int pid = (int)strtol(owner, NULL, 10);
        if (pid <= 0 || (holder && holder != pid))
            return 0;
        holder = pid;
    }
    return holder;
}
