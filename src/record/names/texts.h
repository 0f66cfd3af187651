/* One copy of each piece of text, so that equal texts have equal addresses. Everything here needs
 * the registry lock. */
#ifndef VMSCOPE_RECORD_NAMES_TEXTS_H
#define VMSCOPE_RECORD_NAMES_TEXTS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A lease, of a text or of an id, lapses at this many rotations in a row with no renewal. Two of
 * them may come at once, as when a process was stopped, so this leaves one whole stretch. */
enum { VMS__LEASE_TERMS = 3 };

typedef struct vms__text {
    uint32_t number;    /* From 1, in order of first use. */
    uint32_t label;     /* The label that was interned with this text, or 0. */
    uint8_t terms_left; /* 0 for a text that lasts as long as the process. */
    char bytes[];
} vms__text;

/* Cuts the text at 4,096 bytes, and masks the secrets in any code that it quotes. NULL without
 * memory, or for a new text unless `may_add` is set: these texts are never freed, so a table that
 * is full must not add more. */
vms__text *vms__text_get(const char *given, bool may_add);

/* The same, but a text that only this has given is freed unless it is renewed. */
vms__text *vms__text_lease(const char *given, bool may_add);

static inline vms__text *vms__text_of(const char *bytes) {
    return (vms__text *)(bytes - offsetof(vms__text, bytes));
}

/* Takes the `bytes` of a text, or NULL. */
void vms__text_renew(const char *bytes);

/* True if the next vms__texts_end_term will free the text. */
static inline bool vms__text_is_lapsing(const char *bytes) {
    return vms__text_of(bytes)->terms_left == 1;
}

void vms__texts_end_term(void);

#endif
