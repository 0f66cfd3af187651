/* Ties a static frame or a specialisation to the adapter's record of it.
 *
 * Both structs have four bytes of padding, which start as zero, move with the object and are not
 * copied to a clone. A tag there is an index in a table. Unlike a pointer, it can be checked when
 * it was read from memory that has since been reused. */
#ifndef VMSCOPE_MOAR_TAGS_H
#define VMSCOPE_MOAR_TAGS_H

#include "session.h"

enum { TAGS_PER_PAGE = 4096, TAG_PAGES = 4096 };

typedef struct tag_table {
    _Atomic(void *) *_Atomic pages[TAG_PAGES];
    _Atomic uint32_t last;
} tag_table;

_Static_assert(offsetof(MVMStaticFrameBody, spesh) - offsetof(MVMStaticFrameBody, validated) == 8,
               "a static frame has room for a tag");
_Static_assert(offsetof(MVMSpeshCandidateBody, inlines) -
                       offsetof(MVMSpeshCandidateBody, num_inlines) ==
                   8,
               "a specialisation has room for a tag");

static inline uint32_t *tag_of_frame(const MVMStaticFrame *frame) {
    return (uint32_t *)&frame->body.spesh - 1;
}

static inline uint32_t *tag_of_candidate(const MVMSpeshCandidate *candidate) {
    return (uint32_t *)&candidate->body.inlines - 1;
}

/* The record with this tag, or NULL. Safe in signal handlers. */
static inline void *tags_find(tag_table *table, uint32_t tag) {
    _Atomic(void *) *page = tag < TAGS_PER_PAGE * TAG_PAGES ? table->pages[tag / TAGS_PER_PAGE] : 0;
    return page ? page[tag % TAGS_PER_PAGE] : NULL;
}

/* A new tag for `record`, or 0 with the loss counted. */
uint32_t tags_add(tag_table *table, void *record);

/* For a tag in use. No walk holds its record once this returns. */
void tags_remove(tag_table *table, uint32_t tag);

#endif
