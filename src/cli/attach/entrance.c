#include "cli/attach/entrance.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/attach/borrowed_files.h"
#include "cli/attach/injection.h"
#include "cli/installation.h"
#include "cli/launch/runtimes.h"
#include "loader/attach.h"

enum { PATIENCE_US = 5 * G_USEC_PER_SEC, LOOK_US = 500, PIPE_BYTES = 1 << 20 };

G_GNUC_PRINTF(2, 3) static bool fail(GError **error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error,
                      g_error_new_valist(G_FILE_ERROR, G_FILE_ERROR_FAILED, format, arguments));
    va_end(arguments);
    return false;
}

static void close_if_open(int *descriptor) {
    if (*descriptor >= 0)
        close(*descriptor);
    *descriptor = -1;
}

/* For g_free; or NULL. */
static char *find_own_file(const char *name) {
    g_autofree char *user_root = installation_user_adapters(), *root = installation_adapters();
    for (const char *const *each = (const char *[]){user_root, root, NULL}; *each; each++) {
        g_autofree char *path = g_build_filename(*each, name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_canonicalize_filename(path, NULL);
    }
    return NULL;
}

/* Gives the process the path of a library, if it can see that file. A library that is loaded by its
 * path shares its pages, and debuggers find it. */
static void offer_path(const target *process, const char *path, char *into, size_t capacity) {
    g_autofree char *there = g_strdup_printf("/proc/%d/root%s", process->pid, path);
    struct stat own, seen;
    if (strlen(path) < capacity && stat(path, &own) == 0 && stat(there, &seen) == 0 &&
        own.st_dev == seen.st_dev && own.st_ino == seen.st_ino)
        g_strlcpy(into, path, capacity);
}

/* Copies the file at `path` into `image`, a file in the process's memory, and closes `image`. */
static bool fill_image(int image, const char *path, bool seals) {
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    ssize_t size = file ? (ssize_t)g_mapped_file_get_length(file) : 0;
    bool filled = file && write(image, g_mapped_file_get_contents(file), (size_t)size) == size &&
                  (!seals || fcntl(image, F_ADD_SEALS, F_SEAL_SHRINK) == 0);
    close_if_open(&image);
    return filled;
}

static bool may_wait(int pid, gint64 deadline) {
    g_usleep(LOOK_US);
    return g_get_monotonic_time() < deadline && kill(pid, 0) == 0;
}

/* The whole lines that the loader has written to its note so far, for g_free. The note is a file in
 * the process's memory. */
static char *read_note(const entrance *door) {
    char text[2048] = "";
    char *end = pread(door->note, text, sizeof text - 1, 0) > 0 ? strrchr(text, '\n') : NULL;
    return g_strndup(text, end ? (size_t)(end - text) : 0);
}

/* Gives the loader's first line, for g_free; or NULL. */
static char *send_loader(entrance *door, target *process, GError **error) {
    g_autofree char *loader = find_own_file(ATTACH_LOADER_FILE);
    if (!loader) {
        fail(error, ATTACH_LOADER_FILE " is missing from this installation of vmscope");
        return NULL;
    }
    stub_block block = {0};
    guint32 mark = g_random_int();
    g_snprintf(block.note_name, sizeof block.note_name, "vmscope-note-%08x", mark);
    g_snprintf(block.image_name, sizeof block.image_name, "vmscope-loader-%08x", mark);
    offer_path(process, loader, block.loader_path, sizeof block.loader_path);
    if (!injection_run(process, &block, error))
        return NULL;
    gint64 deadline = g_get_monotonic_time() + PATIENCE_US;
    int pid = process->pid, image;
    while ((image = borrow_memory_file_named(pid, block.image_name)) < 0 && may_wait(pid, deadline))
        continue;
    door->note = borrow_memory_file_named(pid, block.note_name);
    if (!fill_image(image, loader, true) || door->note < 0) {
        fail(error, "it could not start a thread and open two files. It may have ended, be at one "
                    "of its limits, or run under a seccomp filter that forbids that");
        return NULL;
    }
    deadline = g_get_monotonic_time() + PATIENCE_US;
    do {
        g_autofree char *line = read_note(door);
        if (*line)
            return g_steal_pointer(&line);
    } while (may_wait(pid, deadline));
    fail(error, "it did not load vmscope. It may have ended, or be stuck in the dynamic linker");
    return NULL;
}

static char *adapter_name_of(const found_runtime *runtime) {
    const char *file = runtime_named(runtime->name)->adapter_file;
    return g_build_filename(runtime->name, runtime->abi, file, NULL);
}

static bool send_request(entrance *door, const target *process, char *numbers, const char *adapter,
                         attach_request *request, const GString *options) {
    int pid = process->pid;
    door->number_there = (int)strtol(numbers, &numbers, 10);
    door->from_process = borrow_pipe(pid, door->number_there, O_RDONLY);
    door->to_process = borrow_pipe(pid, (int)strtol(numbers, &numbers, 10), O_WRONLY);
    fcntl(door->from_process, F_SETPIPE_SZ, PIPE_BYTES);
    offer_path(process, adapter, request->adapter_path, sizeof request->adapter_path);
    return door->from_process >= 0 &&
           fill_image(borrow_memory_file(pid, (int)strtol(numbers, NULL, 10)), adapter, false) &&
           write(door->to_process, request, sizeof *request) == sizeof *request &&
           write(door->to_process, options->str, options->len) == (ssize_t)options->len;
}

bool entrance_open(entrance *door, target *process, const found_runtime *runtime,
                   const GString *options, GError **error) {
    *door = (entrance){-1, -1, -1, -1};
    g_autofree char *name = adapter_name_of(runtime), *adapter = find_own_file(name);
    if (!runtime->is_exported)
        return fail(error,
                    "its %s is linked statically, and does not export its functions. Link the "
                    "program with -rdynamic, or with the runtime as a shared library",
                    runtime->title);
    if (!adapter)
        return fail(error,
                    "there is no adapter for %s. 'vmscope build-adapter' builds one from an "
                    "interpreter of that version, or says why it cannot",
                    runtime->title);
    if (options->len > ATTACH_MOST_OPTION_BYTES)
        return fail(error, "the options are too long");
    g_autofree char *line = send_loader(door, process, error);
    attach_request request = {.runtime = runtime->module->first->start,
                              .options_size = (uint32_t)options->len};
    g_strlcpy(request.adapter_name, name, sizeof request.adapter_name);
    if (line && !g_str_has_prefix(line, ATTACH_READY " "))
        fail(error, "it cannot load vmscope: %s", line);
    else if (line &&
             send_request(door, process, line + strlen(ATTACH_READY), adapter, &request, options))
        return true;
    else if (line)
        fail(error, "it has ended, or has closed the pipes to vmscope");
    entrance_close(door);
    return false;
}

char *entrance_complaint(const entrance *door) {
    g_autofree char *lines = read_note(door);
    const char *second = strchr(lines, '\n');
    return second ? g_strdup(second + 1) : NULL;
}

bool entrance_is_inherited_by(const entrance *door, int pid) {
    g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", pid, door->number_there);
    struct stat ours, theirs;
    return fstat(door->from_process, &ours) == 0 && stat(path, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

void entrance_end_recording(entrance *door) { close_if_open(&door->to_process); }

void entrance_close(entrance *door) {
    entrance_end_recording(door);
    close_if_open(&door->from_process);
    close_if_open(&door->note);
}
