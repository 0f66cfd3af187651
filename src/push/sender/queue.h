/* Requests that wait on disk, a file for each. They outlast the run, and runs may share a folder.
 */
#ifndef VMSCOPE_PUSH_SENDER_QUEUE_H
#define VMSCOPE_PUSH_SENDER_QUEUE_H

#include <glib.h>
#include <stdbool.h>

typedef struct request_queue {
    char *folder;
    /* How the names of the files for our server and tenant end. No other files are sent. */
    char *suffix;
    guint64 most_bytes;
    GQueue backlog; /* Names, in the order in which to send them. */
    int taken;      /* The first one's file, locked against other runs, or -1. */
} request_queue;

void queue_open(request_queue *queue, const char *profiles_folder, const char *url,
                const char *tenant, guint64 most_bytes);
void queue_close(request_queue *queue);

/* `name` sorts by age. After false, errno says why. */
bool queue_add(request_queue *queue, const char *name, GBytes *request);

/* Deletes the oldest requests beyond the limit, and returns how many. */
guint queue_trim(request_queue *queue);

/* The next request, or NULL. One of the three calls below must follow before the next take. */
GBytes *queue_take(request_queue *queue);
void queue_remove_taken(request_queue *queue);
void queue_return_taken(request_queue *queue);
void queue_postpone_taken(request_queue *queue);

#endif
