#include "cli/views/origins.h"

subtotal *origin_row(subtotals *origins, const report *request, uint32_t function, uint32_t line,
                     const char *type) {
    return subtotals_at(origins,
                        (subtotal_key){.function = request->grouping == BY_TYPE ? 0 : function,
                                       .line = request->grouping == BY_LINE ? line : 0,
                                       .text = request->grouping == BY_FUNCTION ? NULL : type});
}

subtotal *origin_row_of_live(subtotals *origins, const report *request, const model_live *entry) {
    if (request->only_mutable && entry->mutability != MODEL_MUTABLE)
        return NULL;
    subtotal *row = origin_row(origins, request, entry->function, entry->line, entry->type);
    row->estimated |= request->profile->censuses[entry->census].estimated;
    return row;
}

bool origins_lack_mutability(const report *request) {
    bool lacking = request->only_mutable && !(request->profile->host_flags & VMS_HOST_MUTABILITY);
    if (lacking)
        report_say(request, "Unavailable: this runtime does not say which objects are mutable.");
    return lacking;
}

void columns_origin(text_table *table, const report *request) {
    if (request->grouping != BY_FUNCTION)
        table_column(table, "type", COLUMN_TEXT, 0);
    if (request->grouping != BY_TYPE)
        columns_function(table);
}

void cells_origin(text_table *table, const report *request, const subtotal *row) {
    if (request->grouping != BY_FUNCTION)
        table_text(table, row->key.text);
    if (request->grouping != BY_TYPE)
        cells_function(table, request->profile, row->key.function, row->key.line);
}

subtotal origins_total(const subtotals *origins) {
    subtotal total = {0};
    EACH_SUBTOTAL(row, origins) {
        for (int i = 0; i < SUBTOTAL_SUMS; i++)
            total.sums[i] += row->sums[i];
        total.estimated |= row->estimated;
    }
    return total;
}

char *phrase_objects(double count, double bytes, bool estimated) {
    g_autofree char *size = text_bytes(bytes);
    g_autofree char *objects = phrase_count(count, "object");
    const char *mark = estimated ? "~" : "";
    return g_strconcat(mark, size, " in ", mark, objects, NULL);
}

char *phrase_census(const model *profile, uint32_t census) {
    g_autofree char *moment = text_duration((double)profile->censuses[census].time_ns);
    return g_strdup_printf("census %u (%s, at %s)", census,
                           model_census_reason_name(profile->censuses[census].reason), moment);
}
