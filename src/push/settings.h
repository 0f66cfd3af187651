/* What the command tells the sender.
 *
 * The sender's standard input is a socket of packets. The first holds the settings, so that none
 * shows in its arguments or environment. Each later one is the path of a profile, which the sender
 * answers with one byte once it has no more need of the file. When the command stops writing, the
 * sender has PUSH_FAREWELL_SECONDS left. */
#ifndef VMSCOPE_PUSH_SETTINGS_H
#define VMSCOPE_PUSH_SETTINGS_H

#include <glib.h>
#include <stdbool.h>

enum { PUSH_FAREWELL_SECONDS = 5, PUSH_LARGEST_PACKET = 64 * 1024 };

/* The first packet has a text for each, with its NUL. One that was not given is empty. */
typedef enum push_setting {
    PUSH_URL,
    PUSH_TENANT,
    PUSH_AUTHORITIES,
    PUSH_CREDENTIALS,
    PUSH_CREDENTIALS_FILE,
    PUSH_QUEUE_BYTES,
    PUSH_FOLDER,
    PUSH_SETTING_COUNT
} push_setting;

/* Whether a URL names this machine. */
bool push_url_is_local(const char *url);

#endif
