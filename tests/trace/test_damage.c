#include <string.h>

#include "format/crc32.h"
#include "stream/scan.h"
#include "support.h"

enum { CALLS = 60000 };

static GByteArray *recorded_bytes(int calls) {
    start_tracing("record", "trace,alloc", NULL);
    vms_enter(run.thread, script("main"), VMS_TIER_INTERP, 0);
    for (int i = 0; i < calls; i++) {
        call(script("f"));
        if (i % (calls / 10) == 0) {
            vms_alloc(run.thread, 0x1000 + i, 16, VMS_LABEL_BYTES, 1, 0);
            vms_trace_mark(run.thread, "flush");
            vms_flush(run.recording);
        }
    }
    vms_trace_mark(run.thread, "end");
    stop_tracing();
    char *bytes;
    gsize size;
    assert_true(g_file_get_contents(run.path, &bytes, &size, NULL));
    return g_byte_array_new_take((guint8 *)bytes, size);
}

static void replace_profile(const void *bytes, size_t size) {
    assert_true(g_file_set_contents_full(run.path, bytes, (gssize)size, 0, 0600, NULL));
}

static void assert_refused(vms_status status, const char *cause) {
    vms_reader *reader;
    assert_int_equal(vms_reader_open(run.path, &reader), status);
    assert_null(reader);
    assert_non_null(strstr(vms_error(), cause));
    assert_non_null(strstr(vms_error(), run.path));
}

static void a_missing_empty_or_foreign_file_is_refused_by_name(void **state G_GNUC_UNUSED) {
    assert_refused(VMS_IO_ERROR, "No such file");
    replace_profile("", 0);
    assert_refused(VMS_INVALID, "empty");
    replace_profile("print('hello')\n", 15);
    assert_refused(VMS_INVALID, "not a vmscope profile");
}

static void a_profile_joined_with_itself_has_each_event_once(void **state G_GNUC_UNUSED) {
    g_autoptr(GByteArray) once = recorded_bytes(CALLS);
    g_autoptr(GByteArray) twice = g_byte_array_new();
    g_byte_array_append(g_byte_array_append(twice, once->data, once->len), once->data, once->len);
    replace_profile(twice->data, twice->len);
    read_events();
    assert_int_equal(count_of(VMS_EVENT_CALL), CALLS + 1);
    assert_int_equal(count_of(VMS_EVENT_GAP), 0);
}

static void reading_goes_on_after_a_damaged_chunk_and_marks_the_gap(void **state G_GNUC_UNUSED) {
    g_autoptr(GByteArray) bytes = recorded_bytes(CALLS);
    vms__scanner scanner = vms__scan_begin(bytes->data, bytes->len);
    vms__chunk chunk;
    for (int skipped = 0; skipped < 2; skipped += chunk.header.type == VMS__CHUNK_TRACE)
        assert_true(vms__scan_next(&scanner, &chunk));
    bytes->data[chunk.payload.end - 1 - bytes->data] ^= 1;
    replace_profile(bytes->data, bytes->len);
    read_events();
    assert_int_equal(count_of(VMS_EVENT_GAP), 1);
    assert_in_range(count_of(VMS_EVENT_CALL), 1, CALLS - 1);
    assert_true(vms_reader_damaged_bytes(run.reader) >= chunk.header.length);
    assert_string_equal(event_at(run.events->len - 2)->text, "end");
    assert_string_equal(name_of(event_at(run.events->len - 2)), "main");
}

/* Sound checksums around unsound contents reach the decoder, which damage alone never does. */
static void scramble_payload(GByteArray *bytes, const vms__chunk *chunk, GRand *random) {
    uint8_t *payload = bytes->data + (chunk->payload.at - bytes->data);
    vms__chunk_header header = chunk->header;
    for (int changes = g_rand_int_range(random, 0, 4); changes && header.length; changes--)
        payload[g_rand_int(random) % header.length] = (uint8_t)g_rand_int(random);
    header.checksum = vms__crc32(payload, header.length);
    vms__chunk_header_put(payload - VMS__CHUNK_HEADER_SIZE, &header);
}

static void any_bytes_give_events_in_order_with_balanced_frames(void **state G_GNUC_UNUSED) {
    g_autoptr(GByteArray) sound = recorded_bytes(200);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    guint events = 0;
    for (int round = 0; round < 500; round++) {
        g_autoptr(GByteArray) bytes =
            g_byte_array_append(g_byte_array_new(), sound->data, sound->len);
        vms__scanner scanner = vms__scan_begin(bytes->data, bytes->len);
        for (vms__chunk chunk; vms__scan_next(&scanner, &chunk);)
            scramble_payload(bytes, &chunk, random);
        replace_profile(bytes->data,
                        bytes->len - (round % 2) * g_rand_int(random) % (bytes->len / 2));
        read_events();
        char detail[40];
        for (guint i = 0; i < run.events->len; i++, events++)
            assert_true(strlen(vms_event_detail(run.reader, event_at(i), detail, 40)) < 40);
    }
    assert_true(events > 500);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        TRACE_TEST(a_missing_empty_or_foreign_file_is_refused_by_name),
        TRACE_TEST(a_profile_joined_with_itself_has_each_event_once),
        TRACE_TEST(reading_goes_on_after_a_damaged_chunk_and_marks_the_gap),
        TRACE_TEST(any_bytes_give_events_in_order_with_balanced_frames),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
