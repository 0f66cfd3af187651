/* Opens a profile and indexes it, in one pass that keeps none of the trace in memory. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "os/errno_guard.h"
#include "stream/file_scan.h"
#include "stream/ring_path.h"
#include "stream/tick_clock.h"
#include "stream/trace_index.h"

vms_status vms__reader_no_memory(const vms_reader *reader) {
    return vms__fail(VMS_NO_MEMORY, "out of memory while reading %s", reader->path);
}

/* `ring_of` is NULL for the profile itself. */
static vms_status index_chunks(vms_reader *reader, vms__file_scanner *scanner,
                               const vms__process *ring_of) {
    for (vms__chunk chunk; vms__file_scan_next(scanner, &chunk);) {
        const vms__chunk_header *header = &chunk.header;
        if (header->version > VMS__FORMAT_VERSION)
            return vms__fail(VMS_INVALID,
                             "%s has format version %u, and this library reads up to %d",
                             reader->path, header->version, VMS__FORMAT_VERSION);
        if (ring_of && (header->type != VMS__CHUNK_TRACE || header->stream != ring_of->info.stream))
            continue;
        if (!vms__reader_index(reader, &chunk, scanner->file, scanner->position))
            return vms__reader_no_memory(reader);
    }
    if (scanner->error == ENOMEM)
        return vms__reader_no_memory(reader);
    if (scanner->error)
        return vms__fail(VMS_IO_ERROR, "cannot read %s: %s", reader->path,
                         strerror(scanner->error));
    if (ring_of)
        return VMS_OK;
    reader->damaged_bytes = scanner->size - scanner->sound_bytes;
    if (!scanner->sound_bytes)
        return vms__fail(VMS_INVALID, "%s is %s", reader->path,
                         scanner->size ? "not a vmscope profile" : "empty");
    return VMS_OK;
}

static vms_status index_file(vms_reader *reader, int file, const vms__process *ring_of) {
    struct stat about;
    if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
        return vms__fail(VMS_IO_ERROR, "cannot read the trace of %s: not a regular file",
                         reader->path);
    vms__file_scanner scanner = vms__file_scan_begin(file, (uint64_t)about.st_size);
    vms_status status = index_chunks(reader, &scanner, ring_of);
    free(scanner.window);
    return status;
}

static vms_status index_ring(vms_reader *reader, vms__process *process) {
    size_t pieces_before = reader->piece_count;
    char *path = vms__ring_path(reader->path, process->ring);
    process->ring_file = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    free(path);
    if (process->ring_file >= 0 && index_file(reader, process->ring_file, process) == VMS_NO_MEMORY)
        return VMS_NO_MEMORY;
    if (reader->piece_count == pieces_before)
        process->info.missing_ring = process->ring;
    return VMS_OK;
}

static int compare_pieces(const void *left, const void *right) {
    const vms__piece *a = left;
    const vms__piece *b = right;
    const uint64_t keys[][2] = {{a->process, b->process},
                                {a->thread, b->thread},
                                {a->buffer, b->buffer},
                                {a->offset, b->offset},
                                {b->length, a->length}};
    for (size_t i = 0; i < sizeof keys / sizeof *keys; i++)
        if (keys[i][0] != keys[i][1])
            return keys[i][0] < keys[i][1] ? -1 : 1;
    return 0;
}

/* Puts the processes of each run on one scale of time. */
static bool align_processes(vms_reader *reader) {
    vms_map start_of_run = {0};
    bool complete = true;
    for (uint32_t i = 0; complete && i < reader->process_count; i++) {
        const vms__process *process = &reader->processes[i];
        uint64_t start = vms_map_get(&start_of_run, 1, process->run);
        if (!start || process->monotonic_ns < start)
            complete = vms_map_put(&start_of_run, 1, process->run, process->monotonic_ns);
    }
    for (uint32_t i = 0; i < reader->process_count; i++) {
        vms__process *process = &reader->processes[i];
        process->info.start_ns =
            process->monotonic_ns - vms_map_get(&start_of_run, 1, process->run);
        process->info.clock = process->clock;
        process->info.clock_pairs =
            vms__clock_pairs_tidy(process->clock, process->info.clock_pairs);
    }
    vms_map_clear(&start_of_run);
    return complete;
}

static vms_status index_profile(vms_reader *reader) {
    reader->file = open(reader->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (reader->file < 0)
        return vms__fail(VMS_IO_ERROR, "cannot open %s: %s", reader->path, strerror(errno));
    vms_status status = index_file(reader, reader->file, NULL);
    for (uint32_t i = 0; status == VMS_OK && i < reader->process_count; i++)
        if (reader->processes[i].ring)
            status = index_ring(reader, &reader->processes[i]);
    if (status != VMS_OK)
        return status;
    if (reader->piece_count)
        qsort(reader->pieces, reader->piece_count, sizeof *reader->pieces, compare_pieces);
    return align_processes(reader) ? VMS_OK : vms__reader_no_memory(reader);
}

vms_status vms_reader_open(const char *path, vms_reader **reader) {
    VMS__KEEP_ERRNO;
    if (reader)
        *reader = NULL;
    if (!path || !reader)
        return vms__fail(VMS_INVALID, "vms_reader_open needs a path and a place for the reader");
    vms_reader *opened = calloc(1, sizeof *opened);
    if (!opened || !(opened->path = strdup(path))) {
        free(opened);
        return vms__fail(VMS_NO_MEMORY, "out of memory while opening %s", path);
    }
    vms_status status = index_profile(opened);
    if (status == VMS_OK)
        *reader = opened;
    else
        vms_reader_close(opened);
    return status;
}

void vms_reader_close(vms_reader *reader) {
    VMS__KEEP_ERRNO;
    if (!reader)
        return;
    for (uint32_t i = 0; i < reader->process_count; i++) {
        vms__process *process = &reader->processes[i];
        if (process->ring_file >= 0)
            close(process->ring_file);
        free(process->clock);
        free(process->runtime);
        free(process->ring);
    }
    for (vms__name *name = reader->newest_name, *older; name; name = older) {
        older = name->older;
        free(name);
    }
    if (reader->file >= 0)
        close(reader->file);
    vms_map_clear(&reader->process_of_stream);
    vms_map_clear(&reader->names);
    free(reader->unsaved_names.bytes);
    free(reader->processes);
    free(reader->pieces);
    free(reader->path);
    free(reader);
}

const vms_process_info *vms_reader_process(const vms_reader *reader, uint32_t process) {
    return reader && process < reader->process_count ? &reader->processes[process].info : NULL;
}

uint64_t vms_reader_damaged_bytes(const vms_reader *reader) {
    return reader ? reader->damaged_bytes : 0;
}
