#include "read/streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/packed_rows.h"
#include "read/limits.h"
#include "read/model.h"

static GBytes *cannot_read(const char *path, const char *why, GError **error) {
    g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILE, "cannot read %s: %s", path, why);
    return NULL;
}

static GBytes *read_to_end(int descriptor, const char *path, GError **error) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    uint64_t limit = MIN(LIMIT_PIPE_BYTES, limits_system_memory() / 4);
    uint8_t block[1 << 16];
    for (ssize_t size; (size = read(descriptor, block, sizeof block)) != 0;) {
        if (size < 0)
            return cannot_read(path, g_strerror(errno), error);
        if (bytes->len + (uint64_t)size > limit)
            return cannot_read(path, "too much data for a pipe; save it to a file", error);
        g_byte_array_append(bytes, block, (guint)size);
    }
    return g_byte_array_free_to_bytes(g_steal_pointer(&bytes));
}

static GBytes *read_descriptor(int descriptor, const char *path, GError **error) {
    struct stat file;
    if (fstat(descriptor, &file) != 0 || !S_ISREG(file.st_mode))
        return read_to_end(descriptor, path, error);
    g_autoptr(GMappedFile) mapped = g_mapped_file_new_from_fd(descriptor, FALSE, NULL);
    return mapped ? g_mapped_file_get_bytes(mapped)
                  : cannot_read(path, "it cannot be mapped into memory", error);
}

GBytes *profile_bytes(const char *path, GError **error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return cannot_read(path, g_strerror(errno), error);
    GBytes *bytes = read_descriptor(descriptor, path, error);
    close(descriptor);
    return bytes;
}

static int by_sequence(const void *a, const void *b, G_GNUC_UNUSED void *context) {
    return order_of(((const vms__chunk *)a)->header.sequence,
                    ((const vms__chunk *)b)->header.sequence);
}

/* A vms__chunk starts with its type, so repeats are found by a key of their own. */
typedef struct chunk_key {
    uint64_t stream;
    uint32_t sequence;
} chunk_key;

/* Replaces a packed chunk with the one that it stands for. One that makes no sense is left out, and
 * so counts as missing. */
static bool unpack_chunk(stream_index *index, vms__chunk *chunk) {
    vms__encoder plain = {.stream = chunk->header.stream, .sequence = chunk->header.sequence};
    if (!vms__unpack(chunk->payload, &plain)) {
        free(plain.bytes);
        return false;
    }
    uint8_t *bytes = g_memdup2(plain.bytes, plain.size);
    free(plain.bytes);
    g_ptr_array_add(index->unpacked, bytes);
    index->spent += plain.size;
    chunk->payload = (vms__span){bytes + VMS__CHUNK_HEADER_SIZE, bytes + plain.size};
    return vms__chunk_header_get(bytes, &chunk->header);
}

static void collect_chunks(stream_index *index) {
    g_auto(row_set) seen = KEYED_ROWS(chunk_key, sequence, &index->spent);
    uint64_t run = 0;
    for (vms__chunk chunk; limits_fit(index) && vms__scan_next(&index->scan, &chunk);) {
        uint32_t before = seen.count;
        rows_put(&seen, &(chunk_key){chunk.header.stream, chunk.header.sequence});
        if (seen.count == before ||
            (chunk.header.type == VMS__CHUNK_PACKED && !unpack_chunk(index, &chunk)))
            continue;
        if (chunk.header.type == VMS__CHUNK_RUN)
            run = chunk.header.stream;
        file_stream *stream =
            rows_add(&index->streams, &(file_stream){.id = chunk.header.stream,
                                                     .run_before = run,
                                                     .chunks = ROWS(vms__chunk, &index->spent)});
        stream->is_process |=
            chunk.header.type > VMS__CHUNK_RUN && chunk.header.type <= VMS__CHUNK_SAMPLES;
        rows_put(&stream->chunks, &chunk);
    }
}

static bool starts_like_profile(const void *bytes, size_t size) {
    return memcmp(bytes, VMS__CHUNK_MARKER, MIN(size, strlen(VMS__CHUNK_MARKER))) == 0;
}

bool streams_open(stream_index *index, const void *bytes, size_t size, const char *name,
                  uint64_t memory_cap, GError **error) {
    *index = (stream_index){.streams = KEYED_ROWS(file_stream, id, &index->spent),
                            .scan = vms__scan_begin(bytes, size),
                            .unpacked = g_ptr_array_new_with_free_func(g_free),
                            .memory_cap = memory_cap ? memory_cap : limits_system_memory()};
    if (!size) {
        g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILE, "%s is empty", name);
        return false;
    }
    collect_chunks(index);
    if (index->scan.newer_version) {
        g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILE,
                    "%s has format version %u, and this vmscope reads up to version %d", name,
                    index->scan.newer_version, VMS__FORMAT_VERSION);
        return false;
    }
    if (!limits_check_memory(index, name, error))
        return false;
    if (!index->streams.count && !starts_like_profile(bytes, size)) {
        g_set_error(error, MODEL_ERROR, MODEL_ERROR_FILE, "%s is not a vmscope profile", name);
        return false;
    }
    ROWS_EACH(file_stream, stream, &index->streams) {
        rows_sort(&stream->chunks, by_sequence);
        const vms__chunk *last = rows_at(&stream->chunks, stream->chunks.count - 1);
        index->missing_chunks += (uint64_t)last->header.sequence + 1 - stream->chunks.count;
    }
    return limits_check_counts(index, name, error);
}

void streams_clear(stream_index *index) {
    ROWS_EACH(file_stream, stream, &index->streams)
    rows_clear(&stream->chunks);
    rows_clear(&index->streams);
    g_clear_pointer(&index->unpacked, g_ptr_array_unref);
}

const vms__chunk *stream_chunk(const file_stream *stream, vms__chunk_type type) {
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (chunk->header.type == type)
        return chunk;
    return NULL;
}
