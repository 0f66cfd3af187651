#include "read/id_list.h"

#include "format/format.h"

void id_list_define(id_list *list, uint64_t id, const void *record) {
    row_set *ranges = &list->ranges[id > VMS__SECOND_IDS];
    id_range *last = ranges->count ? rows_at(ranges, ranges->count - 1) : NULL;
    uint64_t last_id = last ? last->first_id + last->count - 1 : 0;
    if (id <= last_id)
        return;
    if (last && id == last_id + 1 && last->first_index + last->count == list->records.count)
        last->count++;
    else
        rows_put(ranges, &(id_range){id, list->records.count, 1});
    rows_put(&list->records, record);
}

const void *id_list_find(const id_list *list, uint64_t id) {
    const row_set *sequence = &list->ranges[id > VMS__SECOND_IDS];
    const id_range *ranges = sequence->data;
    for (uint32_t low = 0, high = sequence->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const id_range *range = &ranges[middle];
        if (id < range->first_id)
            high = middle;
        else if (id - range->first_id >= range->count)
            low = middle + 1;
        else
            return rows_at(&list->records, range->first_index + (uint32_t)(id - range->first_id));
    }
    return NULL;
}

void id_list_clear(id_list *list) {
    rows_clear(&list->records);
    rows_clear(&list->ranges[0]);
    rows_clear(&list->ranges[1]);
}
