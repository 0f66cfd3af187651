#include "export/locations.h"

#include "read/rows.h"

export_locations export_locations_of(const model *profile) {
    uint32_t first_with_line = profile->function_count + 1;
    export_locations locations = {.of_frame = g_new(uint32_t, profile->frame_count)};
    g_auto(row_set) with_line = KEYED_ROWS(export_location, line, NULL);
    for (uint32_t f = 0; f < profile->frame_count; f++) {
        export_location key = {profile->nodes[profile->frames[f].node].function,
                               profile->frames[f].line};
        locations.of_frame[f] =
            key.line ? first_with_line + rows_index(&with_line, rows_add(&with_line, &key))
                     : key.function;
    }
    locations.count = first_with_line + with_line.count;
    locations.all = g_new(export_location, locations.count);
    for (uint32_t i = 0; i < locations.count; i++)
        locations.all[i] = i < first_with_line
                               ? (export_location){i, 0}
                               : *(export_location *)rows_at(&with_line, i - first_with_line);
    return locations;
}

void export_locations_clear(export_locations *locations) {
    g_free(locations->all);
    g_free(locations->of_frame);
}
