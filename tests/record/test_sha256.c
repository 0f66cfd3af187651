/* The recorder's digests of source files, against GLib's. */
#include "base/sha256.h"
#include "session.h"

static void check_digest(const uint8_t *bytes, size_t size, size_t split, bool is_portable) {
    uint8_t ours[VMS__SHA256_SIZE], expected[VMS__SHA256_SIZE];
    vms__sha256 hash = vms__sha256_begin();
    if (is_portable)
        hash.uses_sha_instructions = false;
    vms__sha256_add(&hash, bytes, split);
    vms__sha256_add(&hash, bytes + split, size - split);
    vms__sha256_end(&hash, ours);

    g_autoptr(GChecksum) peer = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(peer, bytes, (gssize)size);
    g_checksum_get_digest(peer, expected, &(gsize){sizeof expected});
    assert_memory_equal(ours, expected, sizeof ours);
}

TEST_CASE(digests_are_right_with_and_without_the_processors_help) {
    uint8_t bytes[300];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (uint8_t)(i * i + 7 * i);
    for (size_t size = 0; size <= sizeof bytes; size++)
        for (size_t split = 0; split <= size; split += 13) {
            check_digest(bytes, size, split, false);
            check_digest(bytes, size, split, true);
        }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(digests_are_right_with_and_without_the_processors_help),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
