/* A piece is some figures with the stretch of time that they belong to. With them the page can
 * narrow everything to a stretch. web/src/filter/pieces.ts reads them. */
#ifndef VMSCOPE_HTML_PIECES_H
#define VMSCOPE_HTML_PIECES_H

#include <jansson.h>

#include "read/model.h"
#include "read/rows.h"

enum { PIECE_VALUES = 7 };

typedef struct piece {
    uint64_t start_ns;
    uint64_t end_ns;
    uint32_t owner; /* A frame or a row of the page. */
    uint32_t state;
    uint32_t holder;
    uint32_t in_startup;
    uint64_t values[PIECE_VALUES];
} piece;

/* With its stretch and state, and no owner or values. */
piece piece_of_increment(const model_increment *increment);

/* Empties `pieces`, a plain set of `piece`. `names` are those of the values, and end with NULL. */
json_t *pieces_pack(const model *profile, row_set *pieces, const char *const *names);

#endif
