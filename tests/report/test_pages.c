/* The writers on profiles of every shape, for the sanitizers. tests/e2e/report reads the pages. */
#include <jansson.h>
#include <stdlib.h>
#include <zlib.h>

#include "html/html.h"
#include "testing.h"

/* One request, which awaited for 30 of its 50 ms and stalled the loop for the rest. */
static void build_everything(profile_builder *file) {
    build_full_profile(file);
    PROCESS(file, .features = VMS_RECORD_SAMPLES, .flags = VMS__STREAM_STATES);
    TREE(file, 1, {0, FN_REGION}, {1, FN_A});
    PLACES(file, 1, {0, 2, 21});
    add_interval(file, 0, 0, 0, 0);
    SAMPLES(file, 1, {50, 2, 1, 20});
    HEADED(file, VMS__CHUNK_DETAILS, 1);
    VMS__ROW(file, VMS__DETAIL_DURATION, vms__zigzag(1), 1, 50 * MS, 400, 0, 0, FN_REGION);
    VMS__ROW(file, VMS__DETAIL_AWAIT, vms__zigzag(1), 1, 30 * MS, 0, 0, 0, 0, 0, 0, 0, 1);
    HEADED(file, VMS__CHUNK_INSTANCES, 1, FN_REGION, 1, 1, 0, 50 * MS, 1, 1, 2, 1, 1, 30 * MS);
    HEADED(file, VMS__CHUNK_STALLS, 1, 30 * MS, 20 * MS, 2, FN_A);
    HEADED(file, VMS__CHUNK_HOLDERS, 50 * MS);
    vms__row_begin(file);
    VMS__NUMBERS(file, 1, 2, 21, 0, 0, 3, 300, 1);
    vms__row_text(file, "module app > CACHE");
    vms__row_end(file);
    end_process(file);
}

/* As the command loads a profile for a page. */
static model *load_for_page(profile_builder *file, bool hide_library) {
    model_destroy(load(file));
    const model_options options = {.filter.hide_library = hide_library, .keeps_increments = true};
    return model_load_bytes(file->bytes, file->size, "test.vms", &options, NULL);
}

/* The data in the report of `profile`, or in its comparison with `old`. */
static json_t *data_of(const model *profile, const model *old, const model *without_libraries) {
    char *text;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    if (old)
        html_write_diff(old, profile, METRIC_CALLS, &(diff_options){.per_run = true}, out);
    else
        assert_true(html_write(profile,
                               &(html_options){.variants[HTML_HIDES_LIBRARIES] = without_libraries,
                                               .with_source = true},
                               out, NULL));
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
    build_everything(file);
    g_autoptr(model) profile = load_for_page(file, false);
    g_autoptr(model) without_libraries = load_for_page(file, true);
    json_auto_t *data = data_of(profile, NULL, without_libraries);
    assert_int_equal(json_array_size(json_object_get(data, "metrics")), METRIC_COUNT);
    json_t *hidden = json_array_get(json_object_get(data, "variants"), HTML_HIDES_LIBRARIES);
    assert_int_equal(json_array_size(json_object_get(hidden, "metrics")), METRIC_COUNT);
    assert_int_equal(json_array_size(json_object_get(hidden, "omissions")), 0);
    const char *name;
    json_t *table;
    json_object_foreach(json_object_get(data, "tables"), name, table) {
        if (!json_array_size(json_object_get(table, "rows")) && strcmp(name, "innerFunctions") != 0)
            fail_msg("%s is empty", name);
    }
}

static uint64_t sum_of(const json_t *numbers) {
    uint64_t sum = 0;
    for (size_t i = 0; i < json_array_size(numbers); i++)
        sum += (uint64_t)json_integer_value(json_array_get(numbers, i));
    return sum;
}

TEST(the_pieces_of_each_metric_add_up_to_its_sum) {
    build_everything(file);
    for (int hide_library = 0; hide_library <= 1; hide_library++) {
        g_autoptr(model) profile = load_for_page(file, hide_library);
        json_auto_t *data = data_of(profile, NULL, NULL);
        json_t *times, *counts;
        assert_int_equal(json_unpack(data, "{s{s{so} s{so}}}", "pieces", "times", "values", &times,
                                     "counts", "values", &counts),
                         0);
        for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
            const model_metric *metric = &profile->metrics[id];
            if (id != METRIC_LIVE && id != METRIC_LIVE_BYTES)
                assert_int_equal(sum_of(json_object_get(times, metric->name)) +
                                     sum_of(json_object_get(counts, metric->name)),
                                 metric->sum);
        }
    }
}

TEST(a_process_that_recorded_nothing_still_gives_a_page) {
    PROCESS(file, .features = 0);
    end_process(file);
    g_autoptr(model) profile = load(file);
    json_auto_t *data = data_of(profile, NULL, NULL);
    assert_true(json_is_array(json_object_get(data, "findings")));
    assert_int_equal(json_array_size(json_object_get(data, "findings")), 0);
}

TEST(a_profile_compared_with_itself_has_the_same_figures_on_both_sides) {
    build_everything(file);
    g_autoptr(model) profile = load(file);
    json_auto_t *data = data_of(profile, profile, NULL);
    assert_true(json_equal(json_object_get(data, "metrics"), json_object_get(data, "oldMetrics")));
    assert_int_equal(json_array_size(json_object_get(json_object_get(data, "changes"), "calls")),
                     0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_profile_with_everything_fills_every_table),
        cmocka_unit_test(the_pieces_of_each_metric_add_up_to_its_sum),
        cmocka_unit_test(a_process_that_recorded_nothing_still_gives_a_page),
        cmocka_unit_test(a_profile_compared_with_itself_has_the_same_figures_on_both_sides),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
