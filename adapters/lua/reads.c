#include "reads.h"

#include <vmscope/walks.h>

enum { WORD = sizeof(uintptr_t) };

bool vml_test_page(uintptr_t *known_pages, uintptr_t address) {
    uintptr_t page = address / VML_SMALLEST_PAGE, word;
    if (!vms_read(&word, (const void *)address, sizeof word))
        return false;
    uintptr_t *places = vml_places_of_page(known_pages, page);
    places[1] = places[0];
    places[0] = page;
    return true;
}

static const uintptr_t *copy_of(vml_copies *copies, uintptr_t address) {
    uintptr_t start = address - address % VML_COPY_BYTES;
    unsigned at = 0;
    while (at < VML_COPIES && copies->starts[at] != start)
        at++;
    if (at == VML_COPIES) {
        at = copies->next++ % VML_COPIES;
        bool copied = vms_read(copies->words[at], (const void *)start, VML_COPY_BYTES);
        copies->starts[at] = copied ? start : 0;
        if (!copied)
            return NULL;
    }
    return &copies->words[at][(address - start) / WORD];
}

bool vml_read_copy(vml_copies *copies, uintptr_t *into, uintptr_t from, size_t count) {
    const uintptr_t *word = NULL;
    for (size_t i = 0; i < count; i++, from += WORD) {
        word = word && from % VML_COPY_BYTES ? word + 1 : copy_of(copies, from);
        if (!word)
            return false;
        into[i] = *word;
    }
    return true;
}

bool vml_read_doubtful(const vml_reader *reader, void *into, const void *from, size_t size) {
    return reader->copies ? vml_read(reader, into, from, size) : vms_read(into, from, size);
}
