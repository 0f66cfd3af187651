/* Recognises code that exports nothing, by the texts that it has. */
#include <limits.h>
#include <link.h>
#include <stdint.h>
#include <string.h>

#include "loader.h"

typedef struct segment_search {
    uintptr_t inside;
    const char *start;
    size_t size;
} segment_search;

/* AddressSanitizer would take memmem across a program's constants for an overflow. This is
 * Horspool's search: the last byte of each window says how far the window can move. */
static bool has_text(const char *bytes, size_t size, const char *text) {
    size_t length = strlen(text), steps[UCHAR_MAX + 1];
    for (size_t byte = 0; byte <= UCHAR_MAX; byte++)
        steps[byte] = length;
    for (size_t i = 0; i + 1 < length; i++)
        steps[(unsigned char)text[i]] = length - 1 - i;
    for (size_t at = 0; length && at + length <= size;
         at += steps[(unsigned char)bytes[at + length - 1]])
        for (size_t i = 0; bytes[at + i] == text[i]; i++)
            if (i + 1 == length)
                return true;
    return false;
}

static bool holds(const struct dl_phdr_info *object, const ElfW(Phdr) * part, uintptr_t address) {
    return part->p_type == PT_LOAD && address - object->dlpi_addr - part->p_vaddr < part->p_memsz;
}

static int search_object(struct dl_phdr_info *object, size_t size, void *context) {
    (void)size;
    segment_search *search = context;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum, *part;
    bool is_wanted = false;
    uintptr_t constant = 0; /* Linkers put the index of the unwinding tables beside constants. */
    for (part = first; part < end; part++) {
        is_wanted |= holds(object, part, search->inside);
        if (part->p_type == PT_GNU_EH_FRAME)
            constant = object->dlpi_addr + part->p_vaddr;
    }
    for (part = first; is_wanted && part < end; part++)
        if (holds(object, part, constant)) {
            search->start = (const char *)(object->dlpi_addr + part->p_vaddr);
            search->size = part->p_filesz;
        }
    return is_wanted;
}

const char *loader_constants(const void *inside, size_t *size) {
    segment_search search = {.inside = (uintptr_t)inside};
    dl_iterate_phdr(search_object, &search);
    *size = search.size;
    return search.start;
}

bool loader_object_has_text(const void *inside, const char *text) {
    size_t size;
    const char *constants = loader_constants(inside, &size);
    return has_text(constants, size, text);
}
