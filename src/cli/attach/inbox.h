/* Puts the packets from one pipe together again, and adds their chunks to the profile. */
#ifndef VMSCOPE_CLI_ATTACH_INBOX_H
#define VMSCOPE_CLI_ATTACH_INBOX_H

#include <glib.h>
#include <stdbool.h>

typedef struct inbox {
    GByteArray *unread;  /* The start of a packet whose rest has not come yet. */
    GHashTable *senders; /* The processes with an open stream, each with its unfinished chunks. */
    bool has_begun;      /* Some sender has written. */
    bool is_ready;       /* The adapter has all its hooks in place. */
    char *refusal;       /* Why the adapter cannot record, if it has said so. */
} inbox;

void inbox_init(inbox *box);
void inbox_clear(inbox *box);

/* Reads once from `pipe`. False at its end. */
bool inbox_receive(inbox *box, int pipe, int profile);

static inline bool inbox_is_complete(const inbox *box) {
    return box->has_begun && !g_hash_table_size(box->senders);
}

#endif
