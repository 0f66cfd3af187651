#include "inspect/readers.h"

#include <dlfcn.h>
#include <string.h>
#include <unistd.h>

#include "inspect/pages.h"
#include "inspect/registers.h"
#include "inspect/target_symbols.h"

enum { MOST_SCANNED_GB = 2, LARGEST_FILE = 64 << 20 };

typedef struct service {
    vmd_host host;
    snapshot *into;
    target *process;
    target_module *module;
    page_cache pages;
    GPtrArray *files; /* Their texts. */
} service;

static service *service_of(vmd_host *host) { return (service *)host; }

static bool read_memory(vmd_host *host, void *into, uintptr_t from, size_t size) {
    return pages_read(&service_of(host)->pages, into, from, size);
}

static void forget(vmd_host *host) { pages_forget(&service_of(host)->pages); }

static bool is_in_area(service *self, const target_mapping *mapping, vmd_area area) {
    if (!mapping->is_readable || !mapping->is_writable || mapping->is_shared)
        return false;
    if (area == VMD_RUNTIME_DATA)
        return mapping->start >= self->module->first->start && mapping->end <= self->module->end;
    if (area == VMD_STACKS)
        return !mapping->inode && os_threads_with_stack(&self->into->threads, mapping->end - 1);
    return !mapping->inode;
}

static void scan(vmd_host *host, vmd_area area, vmd_visitor *visit, void *context) {
    service *self = service_of(host);
    uint64_t budget = (uint64_t)MOST_SCANNED_GB << 30;
    for (guint i = 0; i < self->process->mappings->len; i++) {
        const target_mapping *each = &g_array_index(self->process->mappings, target_mapping, i);
        if (is_in_area(self, each, area) &&
            !pages_scan(self->process, each->start, each->end, &budget, visit, context)) {
            g_autofree char *note = g_strdup_printf(
                "Only %d GB of memory were searched, so fibers or idle Lua states may be missing.",
                MOST_SCANNED_GB);
            snapshot_note(self->into, note);
            return;
        }
    }
}

static uintptr_t symbol(vmd_host *host, const char *name) {
    return target_symbol_in(service_of(host)->process, service_of(host)->module, name);
}

static const char *keep(vmd_host *host, const char *text) {
    return g_string_chunk_insert_const(service_of(host)->into->texts, text);
}

static const char *function_name(vmd_host *host, uintptr_t address) {
    g_autofree char *name = target_function_name(service_of(host)->process, address);
    return name ? keep(host, name) : NULL;
}

static const char *file(vmd_host *host, const char *path, size_t *size) {
    int descriptor = target_open_file(service_of(host)->process, path);
    if (descriptor < 0)
        return NULL;
    off_t length = lseek(descriptor, 0, SEEK_END);
    char *text = length > 0 && length <= LARGEST_FILE ? g_malloc(length) : NULL;
    length = text ? pread(descriptor, text, length, 0) : 0;
    close(descriptor);
    g_ptr_array_add(service_of(host)->files, text);
    *size = MAX(length, 0);
    return text;
}

static const vmd_os_thread *thread_of(vmd_host *host, uintptr_t pthread, int own_id) {
    return (vmd_os_thread *)os_threads_find(&service_of(host)->into->threads, pthread, own_id);
}

static const vmd_os_thread *thread_with_stack(vmd_host *host, uintptr_t address) {
    return (vmd_os_thread *)os_threads_with_stack(&service_of(host)->into->threads, address);
}

static bool look_again(vmd_host *host, const vmd_os_thread *thread) {
    return os_thread_look_again(service_of(host)->process, (os_thread *)thread);
}

/* For a thread that is not running, the kernel tells only the stack pointer and the program
 * counter. */
static bool registers(vmd_host *host G_GNUC_UNUSED, const vmd_os_thread *seen,
                      vmd_registers *into) {
    const os_thread *thread = (const os_thread *)seen;
    *into = (vmd_registers){.ip = thread->pc, .sp = thread->sp};
    return seen->is_running ? registers_sample(seen->id, into) : thread->pc != 0;
}

static void add(vmd_host *host, const vmd_stack *stack) {
    snapshot_add(service_of(host)->into, stack);
}

static void note(vmd_host *host, const char *sentence) {
    snapshot_note(service_of(host)->into, sentence);
}

/* Stacks point to a reader's constant texts, so it stays loaded. */
vmd_reader *reader_load(const found_runtime *runtime, const char *const *roots) {
    for (; *roots; roots++) {
        g_autofree char *path =
            g_build_filename(*roots, runtime->name, runtime->abi, "reader.so", NULL);
        void *module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
        void *reader = module ? dlsym(module, G_STRINGIFY(VMD_READER)) : NULL;
        if (reader)
            return (vmd_reader *)reader;
    }
    return NULL;
}

const char *reader_run(vmd_reader *reader, const found_runtime *runtime, snapshot *into) {
    service self = {.host = {read_memory, forget, scan, symbol, function_name, file, thread_of,
                             thread_with_stack, look_again, registers, keep, add, note},
                    .into = into,
                    .process = into->process,
                    .module = runtime->module,
                    .pages = pages_open(into->process),
                    .files = g_ptr_array_new_with_free_func(g_free)};
    const char *failure = reader(&self.host);
    if (self.pages.allowance <= 0)
        snapshot_note(into, "Reading took too many steps and was given up, so stacks are missing.");
    pages_close(&self.pages);
    g_ptr_array_unref(self.files);
    return failure;
}
