/* The writers on profiles of every shape, for the sanitizers. tests/e2e/report reads the pages. */
#include <jansson.h>
#include <stdlib.h>
#include <zlib.h>

#include "html/html.h"
#include "testing.h"

/* The data in the report of `profile`, or in its comparison with `old`. */
static json_t *data_of(const model *profile, const model *old) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (old)
        html_write_diff(old, profile, METRIC_CALLS, &(diff_options){.per_run = true}, out);
    else
        assert_true(html_write(profile, &(html_options){.with_source = true}, out, NULL));
    fclose(out);

    char *start = strchr(strstr(text, "<script id=\"data\""), '>') + 1;
    *strchr(start, '<') = '\0';
    gsize size;
    const guchar *packed = g_base64_decode_inplace(start, &size);
    static char json[1 << 20];
    uLongf json_size = sizeof json;
    assert_int_equal(uncompress((Bytef *)json, &json_size, packed, size), Z_OK);
    free(text);
    return json_loadb(json, json_size, 0, NULL);
}

TEST(a_profile_with_everything_fills_every_table) {
    build_full_profile(file);
    g_autoptr(model) profile = load(file);
    json_auto_t *data = data_of(profile, NULL);
    assert_int_equal(json_array_size(json_object_get(data, "metrics")), METRIC_COUNT);
    assert_int_equal(json_array_size(json_object_get(data, "omissions")), 0);
    const char *name;
    json_t *table;
    json_object_foreach(json_object_get(data, "tables"), name, table) {
        if (!json_array_size(json_object_get(table, "rows")))
            fail_msg("%s is empty", name);
    }
}

TEST(a_process_that_recorded_nothing_still_gives_a_page) {
    PROCESS(file, .features = 0);
    end_process(file);
    g_autoptr(model) profile = load(file);
    json_auto_t *data = data_of(profile, NULL);
    assert_true(json_is_array(json_object_get(data, "findings")));
    assert_int_equal(json_array_size(json_object_get(data, "findings")), 0);
}

TEST(a_profile_compared_with_itself_has_the_same_figures_on_both_sides) {
    build_full_profile(file);
    g_autoptr(model) profile = load(file);
    json_auto_t *data = data_of(profile, profile);
    assert_true(json_equal(json_object_get(data, "metrics"), json_object_get(data, "oldMetrics")));
    assert_int_equal(json_array_size(json_object_get(json_object_get(data, "changes"), "calls")),
                     0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_with_everything_fills_every_table),
        cmocka_unit_test(a_process_that_recorded_nothing_still_gives_a_page),
        cmocka_unit_test(a_profile_compared_with_itself_has_the_same_figures_on_both_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
