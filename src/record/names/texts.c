#include "record/names/texts.h"

#include <stdlib.h>
#include <string.h>
#include <vmscope/map.h>

#include "format/secrets.h"
#include "os/errno_guard.h"

enum { LONGEST_TEXT = 4096 };

/* The key is the hash, and the subkey counts the texts that share it. */
static vms_map texts_by_hash;
static uint32_t last_text_number;

vms__text *vms__text_lease(const char *given, bool may_add) {
    VMS__KEEP_ERRNO;
    static char bytes[LONGEST_TEXT + 1]; /* The caller may be near the end of its stack. */
    size_t size = vms__mask_name(given, strnlen(given, LONGEST_TEXT), bytes, LONGEST_TEXT);
    bytes[size] = '\0';
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ (uint8_t)bytes[i]) * UINT64_C(0x100000001b3);
    uintptr_t key = (uintptr_t)hash | 1;
    uintptr_t rank = 0;
    vms__text *text;
    for (; (text = (vms__text *)(uintptr_t)vms_map_get(&texts_by_hash, key, rank)); rank++)
        if (strcmp(text->bytes, bytes) == 0) {
            vms__text_renew(text->bytes);
            return text;
        }
    if (!may_add)
        return NULL;

    text = calloc(1, sizeof *text + size + 1);
    if (!text || !vms_map_put(&texts_by_hash, key, rank, (uintptr_t)text)) {
        free(text);
        return NULL;
    }
    text->number = ++last_text_number;
    text->terms_left = VMS__LEASE_TERMS;
    memcpy(text->bytes, bytes, size);
    return text;
}

vms__text *vms__text_get(const char *given, bool may_add) {
    vms__text *text = vms__text_lease(given, may_add);
    if (text)
        text->terms_left = 0;
    return text;
}

void vms__text_renew(const char *bytes) {
    if (bytes && vms__text_of(bytes)->terms_left)
        vms__text_of(bytes)->terms_left = VMS__LEASE_TERMS;
}

static bool outlasts_term(void *unused, vms_map_entry *entry) {
    (void)unused;
    vms__text *text = (vms__text *)(uintptr_t)entry->value;
    if (!text->terms_left || --text->terms_left)
        return true;
    free(text);
    return false;
}

void vms__texts_end_term(void) { vms_map_visit(&texts_by_hash, outlasts_term, NULL); }
