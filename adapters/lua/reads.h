/* Reads of a state that may be in the middle of any change, so that a pointer may be wild.
 *
 * A system call for every read would be too slow. In a signal handler the state stands still, so a
 * page is tested once and then read in place. Another thread copies a block at a time, because the
 * state's own thread may wake and unmap it. */
#ifndef VML_READS_H
#define VML_READS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { VML_SMALLEST_PAGE = 4096, VML_KNOWN_PAGES = 2048, VML_COPIES = 8, VML_COPY_BYTES = 1024 };

typedef struct vml_copies {
    uintptr_t starts[VML_COPIES];
    uintptr_t words[VML_COPIES][VML_COPY_BYTES / sizeof(uintptr_t)];
    unsigned next;
} vml_copies;

/* Exactly one field is set. */
typedef struct vml_reader {
    uintptr_t *known_pages; /* For a signal handler: VML_KNOWN_PAGES that have been readable. */
    vml_copies *copies;     /* For another thread: good for one walk. */
} vml_reader;

/* The slow paths of vml_read. */
bool vml_test_page(uintptr_t *known_pages, uintptr_t address);
bool vml_read_copy(vml_copies *copies, uintptr_t *into, uintptr_t from, size_t count);

/* A page has two places, because a walk goes back and forth between frames and their values. */
static inline uintptr_t *vml_places_of_page(uintptr_t *known_pages, uintptr_t page) {
    return &known_pages[2 * page % VML_KNOWN_PAGES];
}

static inline bool vml_is_readable(uintptr_t *known_pages, uintptr_t address) {
    uintptr_t page = address / VML_SMALLEST_PAGE, *places = vml_places_of_page(known_pages, page);
    return places[0] == page || places[1] == page || vml_test_page(known_pages, address);
}

/* Reads whole, aligned words. A known page is trusted, so `from` must not point to memory that has
 * been unmapped. The words may lie between objects or in a dead one, which sanitizers would report.
 */
__attribute__((no_sanitize("address", "thread"))) static inline bool
vml_read(const vml_reader *reader, void *into, const void *from, size_t size) {
    uintptr_t address = (uintptr_t)from;
    size_t count = size / sizeof address;
    if (address % sizeof address || address < VML_SMALLEST_PAGE)
        return false;
    if (reader->copies)
        return vml_read_copy(reader->copies, into, address, count);
    if (!vml_is_readable(reader->known_pages, address) ||
        !vml_is_readable(reader->known_pages, address + size - sizeof address))
        return false;
    for (size_t i = 0; i < count; i++)
        ((uintptr_t *)into)[i] = ((const volatile uintptr_t *)from)[i];
    return true;
}

/* As vml_read, where `from` may point to memory that has been unmapped. */
bool vml_read_doubtful(const vml_reader *reader, void *into, const void *from, size_t size);

#define VML_READ(reader, into, from) vml_read(reader, &(into), from, sizeof(into))

#endif
