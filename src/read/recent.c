#include "read/recent.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "format/packed_rows.h"
#include "read/streams.h"

/* More than the largest chunk. */
enum { MOST_BYTES_AT_ONCE = 64 << 20 };

typedef struct followed_stream {
    uint64_t id;
    int64_t last_us; /* When its latest chunk came. */
    bool has_ended;
    GByteArray *definitions;
    GQueue figures; /* Of held_update, the oldest first. */
} followed_stream;

/* An interval, and the figures that follow it. */
typedef struct held_update {
    int64_t arrival_us;
    GByteArray *chunks;
} held_update;

struct recent_profile {
    char *path;
    int64_t window_us;
    off_t offset;        /* Just after the last whole chunk. */
    GHashTable *streams; /* From an id to its followed_stream. */
    GByteArray *run;
};

static void free_update(void *pointer) {
    g_byte_array_unref(((held_update *)pointer)->chunks);
    g_free(pointer);
}

static void free_stream(void *pointer) {
    followed_stream *stream = pointer;
    g_byte_array_unref(stream->definitions);
    g_queue_clear_full(&stream->figures, free_update);
    g_free(stream);
}

recent_profile *recent_new(const char *path, int64_t window_us) {
    recent_profile *recent = g_new(recent_profile, 1);
    *recent = (recent_profile){
        .path = g_strdup(path),
        .window_us = window_us,
        .streams = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, free_stream),
        .run = g_byte_array_new()};
    return recent;
}

void recent_free(recent_profile *recent) {
    g_free(recent->path);
    g_hash_table_unref(recent->streams);
    g_byte_array_unref(recent->run);
    g_free(recent);
}

static followed_stream *stream_of(recent_profile *recent, uint64_t id) {
    followed_stream *stream = g_hash_table_lookup(recent->streams, &id);
    if (stream)
        return stream;
    stream = g_new0(followed_stream, 1);
    stream->id = id;
    stream->definitions = g_byte_array_new();
    g_hash_table_insert(recent->streams, &stream->id, stream);
    return stream;
}

static GByteArray *latest_update(followed_stream *stream, bool begins_one, int64_t now_us) {
    if (begins_one || g_queue_is_empty(&stream->figures)) {
        held_update update = {now_us, g_byte_array_new()};
        g_queue_push_tail(&stream->figures, g_memdup2(&update, sizeof update));
    }
    return ((held_update *)g_queue_peek_tail(&stream->figures))->chunks;
}

/* NULL for a chunk that is not wanted. */
static GByteArray *place_for(recent_profile *recent, const vms__chunk *chunk, int64_t now_us) {
    if (chunk->header.type == VMS__CHUNK_RUN)
        return recent->run;
    followed_stream *stream = stream_of(recent, chunk->header.stream);
    stream->last_us = now_us;
    bool is_packed = chunk->header.type == VMS__CHUNK_PACKED;
    switch (is_packed ? vms__packed_type(chunk->payload) : chunk->header.type) {
    case VMS__CHUNK_TRACE:
    case VMS__CHUNK_SITES:
        return NULL;
    case VMS__CHUNK_INTERVAL:
        stream->has_ended = false;
        return latest_update(stream, true, now_us);
    case VMS__CHUNK_END:
        stream->has_ended = true;
        return stream->definitions;
    case VMS__CHUNK_METRICS:
    case VMS__CHUNK_DETAILS:
    case VMS__CHUNK_SAMPLES:
    case VMS__CHUNK_COLLECTIONS:
    case VMS__CHUNK_FREES:
    case VMS__CHUNK_CENSUS:
    case VMS__CHUNK_HOLDERS:
    case VMS__CHUNK_COUNTERS:
    case VMS__CHUNK_HISTOGRAMS:
    case VMS__CHUNK_INSTANCES:
    case VMS__CHUNK_STALLS:
    case VMS__CHUNK_LOSSES:
    case VMS__CHUNK_CLOCK:
        return latest_update(stream, false, now_us);
    default:
        return stream->definitions;
    }
}

/* The file is read and not mapped, since a mapping faults if the file is cut meanwhile. */
static GByteArray *read_from(const char *path, off_t offset) {
    GByteArray *bytes = g_byte_array_new();
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return bytes;
    struct stat file;
    if (fstat(descriptor, &file) == 0 && file.st_size > offset) {
        g_byte_array_set_size(bytes, (guint)MIN(file.st_size - offset, MOST_BYTES_AT_ONCE));
        ssize_t size = pread(descriptor, bytes->data, bytes->len, offset);
        g_byte_array_set_size(bytes, (guint)MAX(size, 0));
    }
    close(descriptor);
    return bytes;
}

static bool take_new_chunks(recent_profile *recent, int64_t now_us) {
    g_autoptr(GByteArray) bytes = read_from(recent->path, recent->offset);
    if (!bytes->len)
        return false;
    const uint8_t *taken = bytes->data;
    vms__scanner scanner = vms__scan_begin(bytes->data, bytes->len);
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk); taken = chunk.payload.end) {
        GByteArray *place = place_for(recent, &chunk, now_us);
        if (place)
            g_byte_array_append(place, chunk.payload.at - VMS__CHUNK_HEADER_SIZE,
                                VMS__CHUNK_HEADER_SIZE + chunk.header.length);
    }
    recent->offset += taken - bytes->data;
    return taken != bytes->data;
}

static bool forget_before(recent_profile *recent, int64_t oldest_us) {
    bool has_changed = false;
    GHashTableIter each;
    g_hash_table_iter_init(&each, recent->streams);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        followed_stream *stream = value;
        for (held_update *first;
             (first = g_queue_peek_head(&stream->figures)) && first->arrival_us < oldest_us;
             has_changed = true)
            free_update(g_queue_pop_head(&stream->figures));
        if (stream->has_ended && stream->last_us < oldest_us)
            g_hash_table_iter_remove(&each);
    }
    return has_changed;
}

bool recent_update(recent_profile *recent, int64_t now_us) {
    bool has_grown = take_new_chunks(recent, now_us);
    return forget_before(recent, now_us - recent->window_us) || has_grown;
}

static void append(GByteArray *bytes, const GByteArray *more) {
    g_byte_array_append(bytes, more->data, more->len);
}

static void drop_loss_of_chunks(model *profile) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < profile->loss_count; i++)
        if (!g_str_equal(profile->losses[i].what, LOSS_MISSING_CHUNKS))
            profile->losses[kept++] = profile->losses[i];
    profile->loss_count = kept;
}

model *recent_load(const recent_profile *recent, const model_options *options, GError **error) {
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    append(bytes, recent->run);
    /* The reader puts each stream's chunks back in their order. */
    GHashTableIter each;
    g_hash_table_iter_init(&each, recent->streams);
    for (void *value; g_hash_table_iter_next(&each, NULL, &value);) {
        const followed_stream *stream = value;
        append(bytes, stream->definitions);
        for (const GList *update = stream->figures.head; update; update = update->next)
            append(bytes, ((const held_update *)update->data)->chunks);
    }
    model *profile =
        bytes->len ? model_load_bytes(bytes->data, bytes->len, recent->path, options, error) : NULL;
    if (profile)
        drop_loss_of_chunks(profile);
    return profile;
}
