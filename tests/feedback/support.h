/* What the tests of this folder share: cmocka, seeded randomness, threads, and written rows. */
#ifndef VMSCOPE_TESTS_FEEDBACK_SUPPORT_H
#define VMSCOPE_TESTS_FEEDBACK_SUPPORT_H

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <vmscope/vmscope.h>

#include <cmocka.h>

#include "format/chunk.h"
#include "format/encode.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static inline uint32_t random_below(uint64_t *seed, uint32_t bound) {
    *seed = *seed * UINT64_C(6364136223846793005) + 1442695040888963407;
    return (uint32_t)(*seed >> 33) % bound;
}

static inline pthread_t spawn(void *(*body)(void *), void *argument) {
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, body, argument), 0);
    return thread;
}

typedef struct written {
    vms__span rows[64];
    size_t count;
} written;

/* The rows that `write` puts in chunks of `type`. They last until the next call. */
static inline written rows_from(void (*write)(vms__encoder *), vms__chunk_type type) {
    static vms__encoder encoder;
    written found = {.count = 0};
    encoder.size = 0;
    write(&encoder);
    for (size_t at = 0; at < encoder.size;) {
        vms__chunk_header header;
        assert_true(vms__chunk_header_get(encoder.bytes + at, &header));
        const uint8_t *start = encoder.bytes + at + VMS__CHUNK_HEADER_SIZE;
        vms__span payload = {start, start + header.length};
        while (header.type == type && vms__take_row(&payload, &found.rows[found.count]))
            assert_true(++found.count < COUNT_OF(found.rows));
        at += VMS__CHUNK_HEADER_SIZE + header.length;
    }
    return found;
}

/* Checks the leading numbers of a row, and moves past them. */
#define assert_numbers(row, ...)                                                                   \
    do {                                                                                           \
        const uint64_t expected_[] = {__VA_ARGS__};                                                \
        for (size_t i_ = 0; i_ < COUNT_OF(expected_); i_++)                                        \
            assert_int_equal(vms__take_number(row), expected_[i_]);                                \
    } while (0)

static inline void assert_text(vms__span *row, const char *expected) {
    vms__span text = vms__take_span(row);
    assert_int_equal(text.end - text.at, strlen(expected));
    assert_memory_equal(text.at, expected, strlen(expected));
}

#define TEST(name) static void name(__attribute__((unused)) void **state)

#endif
