/* The pairs of function and line that stacks are made of. */
#ifndef VMSCOPE_EXPORT_LOCATIONS_H
#define VMSCOPE_EXPORT_LOCATIONS_H

#include "read/model.h"

typedef struct export_location {
    uint32_t function;
    uint32_t line;
} export_location;

/* Location n, up to the profile's function_count, is function n with no line known. The last of
 * those is the mark of a cut. */
typedef struct export_locations {
    export_location *all;
    uint32_t count;
    uint32_t *of_frame;
} export_locations;

export_locations export_locations_of(const model *profile);
void export_locations_clear(export_locations *locations);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(export_locations, export_locations_clear)

#endif
