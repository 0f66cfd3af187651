/* Records that a stream numbers consecutively, from 1 and again from VMS__SECOND_IDS. A lost chunk
 * leaves a gap in the ids. */
#ifndef VMSCOPE_READ_ID_LIST_H
#define VMSCOPE_READ_ID_LIST_H

#include "read/rows.h"

typedef struct id_range {
    uint64_t first_id;
    uint32_t first_index;
    uint32_t count;
} id_range;

typedef struct id_list {
    row_set records;
    row_set ranges[2]; /* id_range, in order, for each of the two sequences. */
} id_list;

#define ID_LIST(type, total)                                                                       \
    ((id_list){ROWS(type, total), {ROWS(id_range, total), ROWS(id_range, total)}})

/* Ids are defined in order, so one that is not past the last is a repeat, and is ignored. */
void id_list_define(id_list *list, uint64_t id, const void *record);

/* NULL for an id that is not defined. */
const void *id_list_find(const id_list *list, uint64_t id);

void id_list_clear(id_list *list);

#endif
