#define ZLIB_CONST
#include "push/sender/series.h"

#include <string.h>
#include <zlib.h>

#include "push/labels.h"
#include "pyroscope.pb-c.h"
#include "read/labels.h"
#include "read/text.h"

enum { WITH_GZIP_HEADER = 16, DEFAULT_MEMORY_LEVEL = 8 };

char *series_label_value(const char *bytes) {
    char *value = text_line(bytes);
    if (strlen(value) > LABEL_LONGEST_VALUE)
        *g_utf8_find_prev_char(value, value + LABEL_LONGEST_VALUE + 1) = '\0';
    return value;
}

static char *program_name(const model *profile) {
    const char *command = profile->command;
    if (!*command && profile->process_count)
        command = profile->processes[0].command;
    g_auto(GStrv) words = NULL;
    return g_shell_parse_argv(command, NULL, &words, NULL) ? g_path_get_basename(words[0])
                                                           : g_strdup("unknown");
}

static void set_label(GHashTable *labels, const char *key, const char *value) {
    if (*value)
        g_hash_table_insert(labels, label_name(key), series_label_value(value));
}

GHashTable *series_labels(const model *profile) {
    GHashTable *labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autofree char *program = program_name(profile);
    set_label(labels, "service_name", program);
    set_label(labels, "hostname", g_get_host_name());
    for (uint32_t i = 0; i < profile->meta_count; i++)
        if (label_key(&profile->meta[i]))
            set_label(labels, label_key(&profile->meta[i]), profile->meta[i].value);
    /* Otherwise the server takes allocations for running totals, and subtracts the last ones. */
    set_label(labels, "__delta__", "false");
    return labels;
}

static ProtobufCBinaryData compressed(const GByteArray *plain) {
    z_stream stream = {.next_in = plain->data, .avail_in = plain->len};
    if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, MAX_WBITS + WITH_GZIP_HEADER,
                     DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory");
    stream.avail_out = (uInt)deflateBound(&stream, plain->len);
    uint8_t *bytes = stream.next_out = g_malloc(stream.avail_out);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    return (ProtobufCBinaryData){stream.total_out, bytes};
}

GBytes *series_request(GHashTable *labels, const char *name, const GByteArray *pprof) {
    set_label(labels, "__name__", name);
    guint count;
    g_autofree void **names = g_hash_table_get_keys_as_array(labels, &count);
    g_autofree Pyroscope__Label *pairs = g_new(Pyroscope__Label, count);
    g_autofree Pyroscope__Label **list = g_new(Pyroscope__Label *, count);
    for (guint i = 0; i < count; i++) {
        pyroscope__label__init(list[i] = &pairs[i]);
        pairs[i].name = names[i];
        pairs[i].value = g_hash_table_lookup(labels, names[i]);
    }
    Pyroscope__Profile profile = PYROSCOPE__PROFILE__INIT;
    profile.pprof = compressed(pprof);
    Pyroscope__Series series = PYROSCOPE__SERIES__INIT;
    series.n_labels = count;
    series.labels = list;
    series.n_profiles = 1;
    series.profiles = (Pyroscope__Profile *[]){&profile};
    Pyroscope__Request request = PYROSCOPE__REQUEST__INIT;
    request.n_series = 1;
    request.series = (Pyroscope__Series *[]){&series};
    uint8_t *body = g_malloc(pyroscope__request__get_packed_size(&request));
    size_t size = pyroscope__request__pack(&request, body);
    g_free(profile.pprof.data);
    return g_bytes_new_take(body, size);
}
