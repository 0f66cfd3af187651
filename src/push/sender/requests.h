/* Turns a profile into the bodies of requests to Pyroscope. */
#ifndef VMSCOPE_PUSH_SENDER_REQUESTS_H
#define VMSCOPE_PUSH_SENDER_REQUESTS_H

#include <glib.h>

/* An array of GBytes, which is empty if nothing was measured, or NULL after an error. */
GPtrArray *requests_for(const char *path, GError **error);

#endif
