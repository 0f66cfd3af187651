#ifndef VMSCOPE_TESTS_READ_TESTING_H
#define VMSCOPE_TESTS_READ_TESTING_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "profile_builder.h"

/* Each test gets an empty `file` to write. */
#define TEST(name)                                                                                 \
    static void name##_body(profile_builder *file);                                                \
    static void name(G_GNUC_UNUSED void **state) {                                                 \
        g_auto(profile_builder) file = {0};                                                        \
        name##_body(&file);                                                                        \
    }                                                                                              \
    static void name##_body(profile_builder *file)

#define assert_rows(profile, sql, rows) assert_string_equal(query(profile, sql), rows)

/* The value of a query of one number. */
static inline double number_from(const model *profile, const char *sql) {
    return g_ascii_strtod(query(profile, sql), NULL);
}

#endif
