/* Decides when to send, what an answer means for its request, and what the user is told. */
#ifndef VMSCOPE_PUSH_SENDER_DELIVERY_H
#define VMSCOPE_PUSH_SENDER_DELIVERY_H

#include "push/sender/client.h"
#include "push/sender/queue.h"

typedef struct delivery {
    const char *url;
    http_client *client;
    request_queue queue;
    gint64 next_try_us;
    guint failures;   /* How many tries in a row have failed. */
    GHashTable *told; /* The kinds of trouble that were reported. */
    bool has_told_outage;
    guint refused; /* Requests that are lost, for each of three reasons. */
    guint overflowed;
    guint unwritten;
} delivery;

bool delivery_open(delivery *self, const char *const settings[PUSH_SETTING_COUNT]);

/* Puts a profile's requests in the queue. */
void delivery_add(delivery *self, const char *path);

/* Sends what is due. Returns the microseconds after which there may be more to do. */
gint64 delivery_advance(delivery *self);

/* Reports what was lost, and what still waits. */
void delivery_close(delivery *self);

#endif
