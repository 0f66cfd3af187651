/* The names that a trace refers to, and giving them after the run. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "os/errno_guard.h"
#include "stream/trace_index.h"

enum { LONGEST_LATE_NAME = 4096 };

static uintptr_t name_space_key(uint32_t process, vms__chunk_type type) {
    return (uintptr_t)process << 5 | type;
}

static const vms__name *stored_name(const vms_reader *reader, uint32_t process,
                                    vms__chunk_type type, uint32_t id) {
    uint64_t found = reader ? vms_map_get(&reader->names, name_space_key(process, type), id) : 0;
    return (const vms__name *)(uintptr_t)found;
}

static const char *stored_text(const vms_reader *reader, uint32_t process, vms__chunk_type type,
                               uint32_t id) {
    const vms__name *name = stored_name(reader, process, type, id);
    return name ? name->info.name : NULL;
}

bool vms__reader_define(vms_reader *reader, uint32_t process, const vms__chunk_header *source,
                        uint32_t id, vms_fn_info info, vms__span name, vms__span file) {
    const vms__name *known = stored_name(reader, process, source->type, id);
    if (known && known->sequence > source->sequence)
        return true;
    size_t name_size = (size_t)(name.end - name.at);
    size_t file_size = (size_t)(file.end - file.at);
    vms__name *stored = calloc(1, sizeof *stored + name_size + file_size + 2);
    if (!stored)
        return false;
    stored->older = reader->newest_name;
    reader->newest_name = stored;
    stored->sequence = source->sequence;
    stored->info = info;
    stored->info.name = name_size ? memcpy(stored->text, name.at, name_size) : NULL;
    stored->info.file = file_size ? memcpy(stored->text + name_size + 1, file.at, file_size) : NULL;
    return vms_map_put(&reader->names, name_space_key(process, source->type), id,
                       (uintptr_t)stored);
}

vms_fn_info vms_reader_fn(const vms_reader *reader, uint32_t process, vms_fn fn) {
    const vms__name *name = stored_name(reader, process, VMS__CHUNK_FUNCTIONS, fn);
    return name ? name->info : (vms_fn_info){0};
}

const char *vms_reader_label(const vms_reader *reader, uint32_t process, vms_label label) {
    return stored_text(reader, process, VMS__CHUNK_LABELS, label);
}

const char *vms_reader_tier(const vms_reader *reader, uint32_t process, vms_tier tier) {
    return stored_text(reader, process, VMS__CHUNK_TIERS, tier);
}

const char *vms_reader_thread(const vms_reader *reader, uint32_t process, uint32_t thread) {
    return stored_text(reader, process, VMS__CHUNK_THREADS, thread);
}

typedef struct reference_walk {
    const vms_reader *reader;
    void (*each)(void *context, const vms_reference *reference);
    void *context;
    vms_map seen;
    bool out_of_memory;
} reference_walk;

static void meet_reference(reference_walk *walk, uint32_t process, vms_fn fn, vms_label type) {
    vms__chunk_type table = fn ? VMS__CHUNK_FUNCTIONS : VMS__CHUNK_LABELS;
    uint32_t id = fn ? fn : type;
    if (!id || vms_map_get(&walk->seen, name_space_key(process, table), id))
        return;
    walk->out_of_memory |= !vms_map_put(&walk->seen, name_space_key(process, table), id, 1);
    bool named = stored_text(walk->reader, process, table, id) != NULL;
    walk->each(walk->context, &(vms_reference){process, fn, type, named});
}

static bool meet_references(void *context, const vms_event *event) {
    reference_walk *walk = context;
    meet_reference(walk, event->process, event->fn, 0);
    if (event->kind == VMS_EVENT_ALLOC || event->kind == VMS_EVENT_DEATH)
        meet_reference(walk, event->process, 0, event->label);
    return !walk->out_of_memory;
}

vms_status vms_reader_references(vms_reader *reader,
                                 void (*each)(void *context, const vms_reference *reference),
                                 void *context) {
    reference_walk walk = {.reader = reader, .each = each, .context = context};
    vms_status status = vms_reader_events(reader, each ? meet_references : NULL, &walk);
    vms_map_clear(&walk.seen);
    return walk.out_of_memory ? vms__reader_no_memory(reader) : status;
}

static vms__span late_text(const char *text) {
    const uint8_t *start = (const uint8_t *)(text ? text : "");
    return (vms__span){start, start + strnlen((const char *)start, LONGEST_LATE_NAME)};
}

/* Names must not be added for a process that still writes, because its chunks would get the same
 * sequence numbers. */
static bool may_still_record(const vms_process_info *process) {
    return !process->ended_cleanly && process->pid && process->pid <= INT32_MAX &&
           kill((pid_t)process->pid, 0) == 0;
}

static vms_status give_late_name(vms_reader *reader, uint32_t number, vms__chunk_type type,
                                 uint32_t id, vms_fn_info info) {
    VMS__KEEP_ERRNO;
    if (!vms_reader_process(reader, number))
        return vms__fail(VMS_INVALID, "the profile has no process %u", number);
    vms__process *process = &reader->processes[number];
    if (may_still_record(&process->info))
        return vms__fail(VMS_INVALID, "process %u is still recording to %s",
                         (unsigned)process->info.pid, reader->path);

    vms__span name = late_text(info.name);
    vms__span file = late_text(info.file);
    vms__chunk_header source = {.type = type, .sequence = process->next_sequence};
    if (!vms__reader_define(reader, number, &source, id, info, name, file))
        return vms__reader_no_memory(reader);

    vms__encoder *encoder = &reader->unsaved_names;
    encoder->stream = process->info.stream;
    encoder->sequence = source.sequence;
    vms__chunk_begin(encoder, type);
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, id);
    if (type == VMS__CHUNK_FUNCTIONS)
        VMS__NUMBERS(encoder, info.kind, info.line);
    vms__row_bytes(encoder, name.at, (size_t)(name.end - name.at));
    vms__row_bytes(encoder, file.at, (size_t)(file.end - file.at));
    vms__row_end(encoder);
    vms__chunk_end(encoder, true);
    if (encoder->failed)
        return vms__reader_no_memory(reader);
    process->next_sequence++;
    return VMS_OK;
}

vms_status vms_reader_name_fn(vms_reader *reader, uint32_t process, vms_fn fn, const char *name,
                              const char *file, uint32_t line) {
    vms_fn_info info = {name, file, line, vms_reader_fn(reader, process, fn).kind};
    return give_late_name(reader, process, VMS__CHUNK_FUNCTIONS, fn, info);
}

vms_status vms_reader_name_label(vms_reader *reader, uint32_t process, vms_label label,
                                 const char *text) {
    return give_late_name(reader, process, VMS__CHUNK_LABELS, label, (vms_fn_info){.name = text});
}

vms_status vms_reader_save_names(vms_reader *reader) {
    VMS__KEEP_ERRNO;
    if (!reader || !reader->unsaved_names.size)
        return VMS_OK;
    vms__encoder *names = &reader->unsaved_names;
    int file = open(reader->path, O_WRONLY | O_APPEND | O_CLOEXEC);
    /* A short write sets no errno, and a full disk is its likely cause. */
    errno = file < 0 ? errno : ENOSPC;
    bool saved = file >= 0 && write(file, names->bytes, names->size) == (ssize_t)names->size;
    if (file >= 0 && close(file) != 0)
        saved = false;
    if (!saved)
        return vms__fail(VMS_IO_ERROR, "cannot add names to %s: %s", reader->path, strerror(errno));
    names->size = 0;
    return VMS_OK;
}
