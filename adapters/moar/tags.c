#include "tags.h"

#include <stdlib.h>

#include "walk_guard.h"

static _Atomic(void *) *page_for(tag_table *table, uint32_t tag) {
    _Atomic(void *) *page = table->pages[tag / TAGS_PER_PAGE];
    if (page)
        return page;
    _Atomic(void *) *fresh = calloc(TAGS_PER_PAGE, sizeof *fresh);
    if (atomic_compare_exchange_strong(&table->pages[tag / TAGS_PER_PAGE], &page, fresh))
        return fresh;
    free((void *)fresh);
    return page;
}

uint32_t tags_add(tag_table *table, void *record) {
    const uint32_t limit = TAGS_PER_PAGE * TAG_PAGES;
    uint32_t tag = record && table->last < limit ? ++table->last : limit;
    _Atomic(void *) *page = tag < limit ? page_for(table, tag) : NULL;
    if (!page) {
        vms_loss(session.recording, "names or lines of routines that there was no room for", 1);
        return 0;
    }
    page[tag % TAGS_PER_PAGE] = record;
    return tag;
}

void tags_remove(tag_table *table, uint32_t tag) {
    table->pages[tag / TAGS_PER_PAGE][tag % TAGS_PER_PAGE] = NULL;
    walk_guard_await();
}
