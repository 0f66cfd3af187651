/* One lasting copy of each piece of text, so that equal texts have equal addresses. */
#ifndef VMSCOPE_RECORD_TEXTS_H
#define VMSCOPE_RECORD_TEXTS_H

#include <stdint.h>

typedef struct vms__text {
    uint32_t number; /* From 1, in order of first use. */
    uint32_t label;  /* The label that was interned with this text, or 0. */
    char bytes[];
} vms__text;

/* Cuts `bytes` at 4,096. NULL without memory. Needs the registry lock. */
vms__text *vms__text_intern(const char *bytes);

#endif
