#include "inspect/descriptors.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/xattr.h>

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

/* Adds each socket under the link of its descriptors, such as "socket:[123]". */
static void list_sockets(const target *process, const char *file) {
    g_autofree char *table = target_proc_file(process->pid, "net/%s", file);
    for (char *rest = table, *line; (line = strsep(&rest, "\n"));) {
        char local[64], remote[64], inode[32];
        if (sscanf(line, "%*s %63s %63s %*s %*s %*s %*s %*s %*s %31s", local, remote, inode) < 3)
            continue;
        bool listens = g_str_has_suffix(remote, ":0000");
        g_autofree char *endpoint = endpoint_of(listens ? local : remote);
        g_hash_table_insert(process->sockets, g_strdup_printf("socket:[%s]", inode),
                            g_strdup_printf("TCP %s %s", listens ? "on" : "to", endpoint));
    }
}

/* The kernel takes milliseconds for a table, so only the one that is needed is read, and once. */
static const char *socket_name(target *process, const char *path, const char *link) {
    char protocol[16] = "";
    getxattr(path, "system.sockprotoname", protocol, sizeof protocol - 1);
    const char *file = !strcmp(protocol, "TCP")     ? "tcp"
                       : !strcmp(protocol, "TCPv6") ? "tcp6"
                                                    : NULL;
    if (!file)
        return NULL;
    if (!process->sockets)
        process->sockets = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (g_hash_table_insert(process->sockets, g_strdup(file), NULL))
        list_sockets(process, file);
    return g_hash_table_lookup(process->sockets, link);
}

char *descriptor_name(target *process, int descriptor) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process->pid, descriptor);
    g_autofree char *link = g_file_read_link(path, NULL);
    if (!link)
        return g_strdup_printf("descriptor %d", descriptor);
    const char *socket =
        g_str_has_prefix(link, "socket:") ? socket_name(process, path, link) : NULL;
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
