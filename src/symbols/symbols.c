#include "symbols/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "format/encode.h"
#include "read/machine_names.h"
#include "symbols/read_ahead.h"

typedef struct wanted_binary {
    uint32_t key; /* From machine_names_binary. */
    vms__span head;
    char *path;
    GArray *addresses; /* uint64_t */
} wanted_binary;

static char *text_from(vms__span bytes) {
    return g_strndup((const char *)bytes.at, (size_t)(bytes.end - bytes.at));
}

/* A library that was loaded by a relative path lies under the process's directory. */
static char *path_in(const file_stream *stream, vms__span path) {
    enum { NUMBERS_BEFORE_TEXTS = 12, TEXTS_BEFORE_DIRECTORY = 2 };
    vms__span row = chunk_first_row(stream_chunk(stream, VMS__CHUNK_STREAM));
    for (int i = 0; i < NUMBERS_BEFORE_TEXTS; i++)
        vms__take_number(&row);
    for (int i = 0; i < TEXTS_BEFORE_DIRECTORY; i++)
        vms__take_span(&row);
    g_autofree char *directory = text_from(vms__take_span(&row)), *file = text_from(path);
    return g_path_is_absolute(file) ? g_steal_pointer(&file)
                                    : g_build_filename(directory, file, NULL);
}

static void list_wanted(row_set *binaries, machine_names *known, const file_stream *stream,
                        vms__span payload) {
    vms__span head = vms__take_span(&payload), fields = head;
    wanted_binary *wanted = rows_add(
        binaries, &(wanted_binary){.key = machine_names_binary(known, head), .head = head});
    if (!wanted->addresses) {
        wanted->path = path_in(stream, vms__take_span(&fields));
        wanted->addresses = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    }
    for (vms__span row; vms__take_row(&payload, &row);) {
        vms__take_number(&row);
        uint64_t address = vms__take_number(&row);
        if (machine_names_find(known, wanted->key, address))
            continue;
        machine_names_add(known, wanted->key, address, (vms__span){0});
        g_array_append_val(wanted->addresses, address);
    }
}

static void encode_address(vms__encoder *out, binary *file, uint64_t address) {
    g_autoptr(GArray) frames = binary_frames_at(file, address);
    vms__row_begin(out);
    VMS__NUMBERS(out, address, frames->len);
    for (guint i = 0; i < frames->len; i++) {
        const source_frame *frame = &g_array_index(frames, source_frame, i);
        VMS__NUMBERS(out, frame->line, frame->defined_at);
        vms__row_text(out, frame->name);
        vms__row_text(out, frame->file);
    }
    vms__row_end(out);
    vms__chunk_split_if_large(out);
}

static void encode_binary(vms__encoder *out, const wanted_binary *wanted, bool has_just_run) {
    vms__span fields = wanted->head, path = vms__take_span(&fields), id = vms__take_span(&fields);
    size_t id_size = (size_t)(id.end - id.at);
    if (!wanted->addresses->len || !(id_size || has_just_run))
        return;
    g_autoptr(binary) file = read_ahead_take(id.at, id_size);
    if (!file)
        file = binary_open(wanted->path, id.at, id_size);
    if (!file)
        return;
    vms__chunk_begin(out, VMS__CHUNK_SYMBOLS);
    vms__row_begin(out);
    vms__row_bytes(out, path.at, (size_t)(path.end - path.at));
    vms__row_bytes(out, id.at, id_size);
    vms__row_end(out);
    vms__chunk_mark_head(out);
    for (guint i = 0; i < wanted->addresses->len; i++)
        encode_address(out, file, g_array_index(wanted->addresses, uint64_t, i));
    vms__chunk_end(out, false);
}

/* NULL if there is nothing to add. */
static GBytes *find_symbols(GBytes *profile, bool has_just_run) {
    g_auto(stream_index) index = {0};
    if (!streams_open(&index, g_bytes_get_data(profile, NULL), g_bytes_get_size(profile), "", 0,
                      NULL))
        return NULL;
    g_auto(machine_names) known = machine_names_read(&index);
    g_auto(row_set) binaries = KEYED_ROWS(wanted_binary, key, NULL);
    ROWS_EACH(const file_stream, stream, &index.streams)
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (chunk->header.type == VMS__CHUNK_ADDRESSES)
        list_wanted(&binaries, &known, stream, chunk->payload);

    vms__encoder out = {.stream = (uint64_t)g_random_int() << 32 | g_random_int() | 1};
    ROWS_EACH(wanted_binary, wanted, &binaries) {
        encode_binary(&out, wanted, has_just_run);
        g_free(wanted->path);
        g_array_unref(wanted->addresses);
    }
    GBytes *chunks = out.size ? g_bytes_new(out.bytes, out.size) : NULL;
    free(out.bytes);
    return chunks;
}

/* The names go before the profile, so that a file which was cut short still ends in the cut. */
GBytes *symbols_join(GBytes *profile) {
    g_autoptr(GBytes) chunks = find_symbols(profile, false);
    if (!chunks)
        return g_bytes_ref(profile);
    GString *whole =
        g_string_new_len(g_bytes_get_data(chunks, NULL), (gssize)g_bytes_get_size(chunks));
    g_string_append_len(whole, g_bytes_get_data(profile, NULL), (gssize)g_bytes_get_size(profile));
    return g_string_free_to_bytes(whole);
}

/* It is one write, because processes of the run may still be appending. */
bool symbols_store(const char *path) {
    g_autoptr(GBytes) profile = profile_bytes(path, NULL);
    g_autoptr(GBytes) chunks = profile ? find_symbols(profile, true) : NULL;
    if (!chunks)
        return profile != NULL;
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return false;
    size_t size = g_bytes_get_size(chunks);
    ssize_t written = write(file, g_bytes_get_data(chunks, NULL), size);
    int failure = written < 0 ? errno : ENOSPC;
    close(file);
    errno = failure;
    return written == (ssize_t)size;
}
