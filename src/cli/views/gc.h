#ifndef VMSCOPE_CLI_VIEWS_GC_H
#define VMSCOPE_CLI_VIEWS_GC_H

#include "read/model.h"

/* "12 collections (2 full) took 30 ms; the longest pause was 5 ms", for g_free. */
char *phrase_collections(const model *profile);

#endif
