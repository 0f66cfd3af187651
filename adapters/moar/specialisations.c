#include "specialisations.h"

#include <stdlib.h>

tag_table specialisations;

uint32_t specialisation_offset(const specialisation *special, uintptr_t address) {
    uint32_t position = (uint32_t)(address - special->start), count = special->anchors.count;
    if (!special->is_compiled)
        return position;
    const mark *before = special->anchors.rows;
    if (!count || position < before->value)
        return 0;
    while (count > 1) {
        uint32_t half = count / 2;
        before += before[half].value <= position ? half : 0;
        count -= half;
    }
    const mark *after = before + 1;
    if (after == special->anchors.rows + special->anchors.count)
        return before->offset - (before->offset > 0);
    return before->offset +
           (uint32_t)((uint64_t)(position - before->value) * (after->offset - before->offset) /
                      (after->value - before->value));
}

uint32_t specialisation_line(const specialisation *special, uint32_t offset) {
    const mark *row = special->lines.rows;
    for (uint32_t count = special->lines.count; count > 1; count -= count / 2)
        row += row[count / 2].offset <= offset ? count / 2 : 0;
    return row ? row->value : 0;
}

void specialisations_free(specialisation *list) {
    for (specialisation *next; list; list = next) {
        next = list->next;
        if (list->tag)
            tags_remove(&specialisations, list->tag);
        free(list->lines.rows);
        free(list->anchors.rows);
        free(list->guards.rows);
        free(list);
    }
}
