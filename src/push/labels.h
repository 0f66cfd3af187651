/* Pyroscope's rules for labels, at its default limits. */
#ifndef VMSCOPE_PUSH_LABELS_H
#define VMSCOPE_PUSH_LABELS_H

#include <stdbool.h>

enum { LABEL_LONGEST_NAME = 1024, LABEL_LONGEST_VALUE = 2048 };

/* The server's name for a key, for g_free. */
char *label_name(const char *key);

/* `lines` are KEY=VALUE, or NULL. Returns false after a usage error. */
bool labels_check(const char *lines);

#endif
