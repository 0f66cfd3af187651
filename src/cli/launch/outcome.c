#include "cli/launch/outcome.h"

#include <sys/statvfs.h>

enum { NUMBERS_BEFORE_FEATURES = 6, NUMBERS_BEFORE_RUNTIME = 4 };

static void skip_numbers(vms__span *row, int count) {
    while (count--)
        vms__take_number(row);
}

static char *take_text(vms__span *row) {
    vms__span text = vms__take_span(row);
    return g_strndup((const char *)text.at, (size_t)(text.end - text.at));
}

static void read_stream(outcome *result, vms__span row) {
    skip_numbers(&row, NUMBERS_BEFORE_FEATURES);
    result->recorded |= (vms_features)vms__take_number(&row);
    result->supported |= (vms_features)vms__take_number(&row);
    skip_numbers(&row, NUMBERS_BEFORE_RUNTIME);
    if (!result->runtime)
        result->runtime = take_text(&row);
}

static void add_error(outcome *result, vms__span row) {
    g_autofree char *text = take_text(&row);
    if (!g_ptr_array_find_with_equal_func(result->errors, text, g_str_equal, NULL))
        g_ptr_array_add(result->errors, g_steal_pointer(&text));
}

static void read_note(outcome *result, vms__span row) {
    skip_numbers(&row, 1);
    if (vms__take_number(&row))
        add_error(result, row);
}

static bool disk_is_full(const char *path) {
    struct statvfs disk;
    return statvfs(path, &disk) == 0 && disk.f_blocks && !disk.f_bavail;
}

outcome outcome_new(void) { return (outcome){.errors = g_ptr_array_new_with_free_func(g_free)}; }

void outcome_add(outcome *result, vms__chunk chunk) {
    vms__span row;
    while (chunk.header.type == VMS__CHUNK_MISSED && vms__take_row(&chunk.payload, &row))
        add_error(result, row);
    if (chunk.header.type == VMS__CHUNK_STREAM && vms__take_row(&chunk.payload, &row))
        read_stream(result, row);
    while (chunk.header.type == VMS__CHUNK_NOTES && vms__take_row(&chunk.payload, &row))
        read_note(result, row);
}

outcome outcome_of_bytes(const uint8_t *bytes, size_t size, const char *path) {
    outcome result = outcome_new();
    const uint8_t *whole_to = bytes;
    const uint8_t *end = bytes + size;
    vms__scanner scanner = vms__scan_begin(bytes, size);
    bool ended = false;
    for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);) {
        whole_to = chunk.payload.end;
        if (chunk.header.type != VMS__CHUNK_MISSED)
            ended = chunk.header.type == VMS__CHUNK_END;
        outcome_add(&result, chunk);
    }
    result.is_cut_short = whole_to != end || (!ended && disk_is_full(path));
    return result;
}

void outcome_clear(outcome *result) {
    g_clear_pointer(&result->runtime, g_free);
    g_clear_pointer(&result->errors, g_ptr_array_unref);
}
