#include "tables/writer.h"

#include "read/text.h"

static void end_value(row_writer *out) {
    if (++out->column < sqlite3_bind_parameter_count(out->insert))
        return;
    if (!out->failure && sqlite3_step(out->insert) != SQLITE_DONE)
        out->failure = g_strdup(sqlite3_errmsg(sqlite3_db_handle(out->insert)));
    sqlite3_reset(out->insert);
    out->column = 0;
}

void put_text(row_writer *out, const char *text) {
    if (text && out->valid_utf8 && !g_utf8_validate(text, -1, NULL))
        sqlite3_bind_text(out->insert, out->column + 1, text_utf8(text), -1, g_free);
    else
        sqlite3_bind_text(out->insert, out->column + 1, text, -1, SQLITE_TRANSIENT);
    end_value(out);
}

void put_number(row_writer *out, uint64_t value) {
    if (value == MODEL_UNKNOWN)
        sqlite3_bind_null(out->insert, out->column + 1);
    else
        sqlite3_bind_int64(out->insert, out->column + 1, (int64_t)MIN(value, INT64_MAX));
    end_value(out);
}

void put_real(row_writer *out, double value) {
    sqlite3_bind_double(out->insert, out->column + 1, value);
    end_value(out);
}

void put_id(row_writer *out, uint32_t id) {
    put_number(out, id == MODEL_NONE ? MODEL_UNKNOWN : id);
}

void put_line(row_writer *out, uint32_t line) { put_number(out, line ? line : MODEL_UNKNOWN); }

void put_measured(row_writer *out, uint32_t measured, model_metric_id metric, uint64_t value) {
    put_number(out, model_measures(measured, metric) ? value : MODEL_UNKNOWN);
}

void put_function(row_writer *out, uint32_t function) {
    static const model_function none;
    const model_function *about =
        function == MODEL_NONE ? &none : &out->profile->functions[function];
    put_text(out, about->name);
    put_text(out, about->file);
    put_line(out, about->line);
}

void put_thread(row_writer *out, uint32_t thread) {
    put_id(out, thread == MODEL_NONE ? MODEL_NONE : out->profile->threads[thread].id);
}

void put_process(row_writer *out, uint32_t process) {
    put_id(out, process == MODEL_NONE ? MODEL_NONE : out->profile->processes[process].id);
}
