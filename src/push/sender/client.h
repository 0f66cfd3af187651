/* One request at a time to the server, with libcurl, and without ever blocking on it. */
#ifndef VMSCOPE_PUSH_SENDER_CLIENT_H
#define VMSCOPE_PUSH_SENDER_CLIENT_H

#include "push/settings.h"

typedef struct http_client http_client;

typedef struct http_answer {
    long status;  /* 0 if the server gave none. */
    char *reason; /* The server's or libcurl's, with no credentials in it. For g_free. */
    gint64 retry_after_seconds;
} http_answer;

/* NULL if libcurl cannot start. The settings must outlast it. */
http_client *client_new(const char *const settings[PUSH_SETTING_COUNT]);
void client_free(http_client *client);

/* Takes over the body. */
void client_post(http_client *client, GBytes *body);
bool client_is_busy(const http_client *client);

/* Moves the request on, and returns true once it has ended. */
bool client_advance(http_client *client, http_answer *answer);

/* Waits for the server, the time, or `descriptor`, which may be -1. Returns whether that can be
 * read. */
bool client_wait(http_client *client, int descriptor, gint64 most_us);

#endif
