#include "inspect/descriptors.h"

#include <arpa/inet.h>
#include <inttypes.h>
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

/* The kernel takes milliseconds for a table, so only the one that is needed is read, and once. */
static const char *table_of_sockets(target *process, const char *descriptor_path) {
    char protocol[16] = "";
    getxattr(descriptor_path, "system.sockprotoname", protocol, sizeof protocol - 1);
    bool is_six = !strcmp(protocol, "TCPv6");
    if (!is_six && strcmp(protocol, "TCP") != 0)
        return NULL;
    if (!process->sockets[is_six])
        process->sockets[is_six] = target_proc_file(process->pid, is_six ? "net/tcp6" : "net/tcp");
    return process->sockets[is_six];
}

/* A line has the two ends in its second and third fields, and the inode in its tenth. */
static char *socket_name(const char *table, uint64_t inode) {
    g_autofree char *wanted = g_strdup_printf(" %" PRIu64 " ", inode);
    for (const char *at = table; at && (at = strstr(at, wanted)); at++) {
        const char *start = memrchr(table, '\n', at - table);
        g_autofree char *line = start ? g_strndup(start, at - start + strlen(wanted)) : NULL;
        char local[64], remote[64], found[32];
        if (!line ||
            sscanf(line, "%*s %63s %63s %*s %*s %*s %*s %*s %*s %31s", local, remote, found) < 3 ||
            strtoull(found, NULL, 10) != inode)
            continue;
        bool listens = g_str_has_suffix(remote, ":0000");
        g_autofree char *endpoint = endpoint_of(listens ? local : remote);
        return g_strdup_printf("TCP %s %s", listens ? "on" : "to", endpoint);
    }
    return NULL;
}

char *descriptor_name(target *process, int descriptor) {
    static const char socket_start[] = "socket:[";
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", process->pid, descriptor);
    g_autofree char *link = g_file_read_link(path, NULL);
    if (!link)
        return g_strdup_printf("descriptor %d", descriptor);
    g_autofree char *socket = g_str_has_prefix(link, socket_start)
                                  ? socket_name(table_of_sockets(process, path),
                                                strtoull(link + strlen(socket_start), NULL, 10))
                                  : NULL;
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
