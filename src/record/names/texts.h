/* One lasting copy of each piece of text, so that equal texts have equal addresses. */
#ifndef VMSCOPE_RECORD_NAMES_TEXTS_H
#define VMSCOPE_RECORD_NAMES_TEXTS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct vms__text {
    uint32_t number; /* From 1, in order of first use. */
    uint32_t label;  /* The label that was interned with this text, or 0. */
    char bytes[];
} vms__text;

/* Cuts the text at 4,096 bytes, and masks the secrets in any code that it quotes. NULL without
 * memory, or for a new text unless `may_add` is set: texts are never freed, so a table that is full
 * must not add more. Needs the registry lock. */
vms__text *vms__text_get(const char *given, bool may_add);

#endif
