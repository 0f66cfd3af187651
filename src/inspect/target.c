#include "inspect/target.h"

#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

char *target_proc_file(int pid, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    /* g_file_get_contents takes twice the system calls, and this is done for every thread. */
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    GString *text = g_string_new(NULL);
    char part[4096];
    ssize_t size;
    while ((size = read(file, part, sizeof part)) > 0)
        g_string_append_len(text, part, size);
    close(file);
    return g_string_free(text, size < 0);
}

static char *command_of(int pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/cmdline", pid);
    char *text;
    gsize size;
    if (!g_file_get_contents(path, &text, &size, NULL))
        return g_strdup("");
    for (gsize i = 0; i < size; i++)
        text[i] = text[i] ? text[i] : ' ';
    return g_strchomp(text);
}

/* A line is "START-END rwxp OFFSET DEVICE INODE PATH". */
static void list_mappings(target *process) {
    for (char *rest = process->maps_text, *at; (at = strsep(&rest, "\n")) && *at;) {
        target_mapping mapping = {.start = strtoull(at, &at, 16)};
        mapping.end = strtoull(at + 1, &at, 16);
        if (strnlen(at, 6) < 6)
            continue;
        mapping.is_readable = at[1] == 'r';
        mapping.is_writable = at[2] == 'w';
        mapping.is_executable = at[3] == 'x';
        mapping.is_shared = at[4] == 's';
        mapping.offset = strtoull(at + 5, &at, 16);
        if (!*at || !(at = strchr(at + 1, ' ')))
            continue;
        mapping.inode = strtoull(at, &at, 10);
        mapping.path = at + strspn(at, " ");
        g_array_append_val(process->mappings, mapping);
    }
}

static void list_modules(target *process) {
    g_autofree char *link = g_strdup_printf("/proc/%d/exe", process->pid);
    g_autofree char *program = g_file_read_link(link, NULL);
    const target_mapping *all = (const target_mapping *)process->mappings->data;
    for (guint i = 0, count = process->mappings->len; i < count; i++) {
        if (!all[i].inode || all[i].offset || all[i].is_shared)
            continue;
        target_module module = {.path = all[i].path, .first = &all[i]};
        bool has_code = all[i].is_executable;
        while (i + 1 < count && all[i + 1].inode == module.first->inode && all[i + 1].offset)
            has_code |= all[++i].is_executable;
        bool has_zeroes = i + 1 < count && !*all[i + 1].path && all[i + 1].start == all[i].end;
        module.end = all[i + has_zeroes].end;
        if (has_code)
            g_array_insert_val(process->modules,
                               g_strcmp0(program, module.path) ? process->modules->len : 0, module);
    }
}

static target *refuse(int pid, int code, GError **error) {
    if (code == EACCES || code == EPERM)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_ACCES, "no permission to read process %d",
                    pid);
    else if (code == ENOENT || code == ESRCH)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT, "there is no process %d", pid);
    else
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "cannot read process %d: %s", pid,
                    g_strerror(code));
    return NULL;
}

target *target_open(int pid, GError **error) {
    g_autofree char *maps = g_strdup_printf("/proc/%d/maps", pid);
    g_autoptr(target) process = g_new0(target, 1);
    process->pid = pid;
    process->mappings = g_array_new(FALSE, FALSE, sizeof(target_mapping));
    process->modules = g_array_new(FALSE, FALSE, sizeof(target_module));
    g_autoptr(GError) failure = NULL;
    if (!g_file_get_contents(maps, &process->maps_text, NULL, &failure))
        return refuse(pid, failure->code == G_FILE_ERROR_NOENT ? ENOENT : EACCES, error);
    list_mappings(process);
    if (!process->mappings->len) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_NOENT,
                    "process %d has ended, or is part of the kernel", pid);
        return NULL;
    }
    /* Memory needs more permission than the list of mappings does. */
    char byte;
    if (!target_read(process, &byte, 0, 1) && errno != EFAULT)
        return refuse(pid, errno, error);
    process->command = command_of(pid);
    list_modules(process);
    return g_steal_pointer(&process);
}

void target_close(target *process) {
    for (guint i = 0; i < process->modules->len; i++)
        elf_end(g_array_index(process->modules, target_module, i).elf);
    g_array_unref(process->modules);
    g_array_unref(process->mappings);
    g_free(process->sockets[0]);
    g_free(process->sockets[1]);
    g_free(process->maps_text);
    g_free(process->command);
    g_free(process);
}

size_t target_read_some(const target *process, void *into, uint64_t from, size_t size) {
    struct iovec here = {into, size}, there = {(void *)(uintptr_t)from, size};
    ssize_t copied = process_vm_readv(process->pid, &here, 1, &there, 1, 0);
    return copied > 0 ? (size_t)copied : 0;
}

static int compare_with_mapping(const void *key, const void *element) {
    uint64_t address = *(const uint64_t *)key;
    const target_mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

const target_mapping *target_mapping_at(const target *process, uint64_t address) {
    return bsearch(&address, process->mappings->data, process->mappings->len,
                   sizeof(target_mapping), compare_with_mapping);
}

/* The path comes from the process. Its links must not lead out of its root, and merely opening a
 * device or a pipe can have effects, so the file is first found without being opened. */
int target_open_file(const target *process, const char *path) {
    g_autofree char *root_path = g_strdup_printf("/proc/%d/root", process->pid);
    g_autofree char *link = g_strdup_printf("/proc/%d/cwd", process->pid);
    g_autofree char *folder = *path == '/' ? NULL : g_file_read_link(link, NULL);
    g_autofree char *whole = g_build_filename(folder ? folder : "/", path, NULL);
    int root = open(root_path, O_PATH | O_CLOEXEC);
    if (root < 0)
        return -1;
    struct open_how how = {.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int found = (int)syscall(SYS_openat2, root, whole, &how, sizeof how);
    if (found < 0 && (errno == ENOSYS || errno == EPERM))
        found = openat(root, whole + 1, O_PATH | O_CLOEXEC);
    close(root);
    if (found < 0)
        return -1;
    struct stat status;
    g_autofree char *again = g_strdup_printf("/proc/self/fd/%d", found);
    int file =
        !fstat(found, &status) && S_ISREG(status.st_mode) ? open(again, O_RDONLY | O_CLOEXEC) : -1;
    close(found);
    return file;
}
