#include "html/page.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "analyze/units.h"
#include "read/text.h"

enum { LONGEST_TEXT = 600 };

/* Made from web/ at build time. The data goes between the two. */
extern const char html_template_head[], html_template_tail[];

void page_begin(page *out, const model *profile) {
    *out = (page){
        .profile = profile, .json = json_object(), .named = g_new0(bool, profile->function_count)};
    page_array(out->json, "omissions");
    page_object(out->json, "tables");
    page_object(out->json, "pieces");
}

void page_clear(page *out) {
    json_decref(out->json);
    g_free(out->named);
    g_free(out->ids);
    g_free(out->owners);
    g_free(out->scopes);
    g_free(out->held_censuses);
}

void page_write(const page *out, FILE *stream) {
    char *text = json_dumps(out->json, JSON_COMPACT);
    uLong length = strlen(text);
    uLongf size = compressBound(length);
    g_autofree Bytef *packed = g_malloc(size);
    if (compress(packed, &size, (const Bytef *)text, length) != Z_OK)
        g_error("out of memory");
    free(text);
    /* Base64 has no character that HTML reads, so no name can end the element that holds it. */
    g_autofree char *encoded = g_base64_encode(packed, size);
    fprintf(stream, "%s%s%s", html_template_head, encoded, html_template_tail);
}

void page_add_metrics(page *out, const char *key, const model_metric *metrics) {
    static const char *const units[] = {
        [UNIT_COUNT] = "count", [UNIT_NANOSECONDS] = "ns", [UNIT_BYTES] = "bytes"};
    json_t *list = page_array(out->json, key);
    for (model_metric_id id = 0; id < METRIC_COUNT; id++) {
        const model_metric *metric = &metrics[id];
        if (!metric->available)
            continue;
        json_t *json =
            json_pack("{ss ss ss sb sb so}", "name", metric->name, "title", metric->title, "unit",
                      units[metric->unit], "estimated", metric->estimated, "distorted",
                      metric->distorted, "sum", page_figure(metric->sum));
        json_t *lacking = page_array(json, "lackedBy");
        for (uint32_t i = 0; i < out->profile->process_count; i++)
            if (!model_measures(out->profile->processes[i].measured, id))
                json_array_append_new(lacking, page_process(out->profile, i));
        json_array_append_new(list, json);
        out->metrics[out->metric_count++] = (page_metric){id, metric, json};
    }
}

void page_add_units(page *out) {
    json_t *units = page_object(out->json, "units");
    json_t *times = page_array(units, "ns"), *sizes = page_array(units, "bytes");
    for (const char *const *name = time_units; *name; name++)
        json_array_append_new(times, json_string(*name));
    for (const char *const *name = byte_units; *name; name++)
        json_array_append_new(sizes, json_string(*name));
}

void page_omit(page *out, const char *topic, const char *format, ...) {
    va_list values;
    va_start(values, format);
    g_autofree char *sentence = g_strdup_vprintf(format, values);
    va_end(values);
    json_array_append_new(json_object_get(out->json, "omissions"),
                          json_pack("{ss so}", "topic", topic, "text", page_text(sentence)));
}

void page_omit_rest(page *out, const char *topic, uint64_t shown, uint64_t total,
                    const char *what) {
    g_autofree char *part = text_count((double)shown);
    g_autofree char *whole = text_count((double)total);
    if (shown < total)
        page_omit(out, topic, "This page holds %s of %s %s.", part, whole, what);
}

static json_t *add_member(json_t *parent, const char *key, json_t *member) {
    json_object_set_new(parent, key, member);
    return member;
}

json_t *page_array(json_t *parent, const char *key) {
    return add_member(parent, key, json_array());
}

json_t *page_object(json_t *parent, const char *key) {
    return add_member(parent, key, json_object());
}

json_t *page_table(page *out, const char *name, const char *columns) {
    json_t *table = page_object(json_object_get(out->json, "tables"), name);
    json_t *list = page_array(table, "columns");
    g_auto(GStrv) names = g_strsplit(columns, " ", -1);
    for (char **each = names; *each; each++)
        json_array_append_new(list, json_string(*each));
    return page_array(table, "rows");
}

json_t *page_real(double value) { return isnan(value) ? json_null() : json_real(value); }

json_t *page_text(const char *bytes) {
    if (!bytes)
        return json_null();
    g_autofree char *line = text_line(bytes);
    if (g_utf8_strlen(line, -1) <= LONGEST_TEXT)
        return json_string(line);
    return json_sprintf("%.*s…", (int)(g_utf8_offset_to_pointer(line, LONGEST_TEXT) - line), line);
}

json_t *page_figure(uint64_t value) {
    return value == MODEL_UNKNOWN ? json_null() : json_integer((json_int_t)MIN(value, INT64_MAX));
}

json_t *page_function(page *out, uint32_t function) {
    if (function >= out->profile->function_count)
        return json_null();
    out->named[function] = true;
    return json_integer(out->ids ? out->ids[function] : function);
}

json_t *page_thread(const model *profile, uint32_t thread) {
    return thread == MODEL_NONE ? json_null() : json_integer(profile->threads[thread].id);
}

json_t *page_process(const model *profile, uint32_t process) {
    return json_integer(profile->processes[process].id);
}

static int larger_first(const void *left, const void *right) {
    float a = *(const float *)left, b = *(const float *)right;
    return (a < b) - (a > b);
}

bool *page_choose(const float *weights, uint32_t count, uint32_t limit) {
    float least = 0;
    if (count > limit) {
        g_autofree float *sorted = g_memdup2(weights, count * sizeof *weights);
        qsort(sorted, count, sizeof *sorted, larger_first);
        least = sorted[limit];
    }
    bool *chosen = g_new(bool, count);
    for (uint32_t i = 0; i < count; i++) {
        chosen[i] = weights[i] > least;
        limit -= chosen[i];
    }
    for (uint32_t i = 0; least > 0 && limit && i < count; i++)
        if (weights[i] == least) {
            chosen[i] = true;
            limit--;
        }
    return chosen;
}
