/* The sender. It is a program of its own, so that the command does not load libcurl, and so that
 * nothing that goes wrong here can end the command, and the profiled program with it. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "cli/command.h"
#include "push/sender/delivery.h"

static bool receive_settings(char *packet, const char *settings[PUSH_SETTING_COUNT]) {
    ssize_t size = recv(STDIN_FILENO, packet, PUSH_LARGEST_PACKET - 1, 0);
    ssize_t at = 0;
    for (push_setting i = 0; i < PUSH_SETTING_COUNT; i++) {
        if (at >= size)
            return false;
        settings[i] = packet + at;
        at += (ssize_t)strlen(settings[i]) + 1;
    }
    return true;
}

/* Returns false once the command has no more. */
static bool receive_profile(delivery *work) {
    g_autofree char *path = g_malloc0(PUSH_LARGEST_PACKET);
    if (recv(STDIN_FILENO, path, PUSH_LARGEST_PACKET - 1, 0) <= 0)
        return false;
    delivery_add(work, path);
    send(STDIN_FILENO, "", 1, MSG_NOSIGNAL);
    return true;
}

/* The pause after a failure is cut short once. A server that is still down is not waited for. */
static void send_the_rest(delivery *work) {
    gint64 deadline = g_get_monotonic_time() + PUSH_FAREWELL_SECONDS * G_TIME_SPAN_SECOND;
    work->next_try_us = 0;
    for (;;) {
        gint64 pause = delivery_advance(work), left = deadline - g_get_monotonic_time();
        if (!work->queue.backlog.length || work->next_try_us || left <= 0)
            return;
        client_wait(work->client, -1, MIN(pause, left));
    }
}

int main(void) {
    g_autofree char *packet = g_malloc0(PUSH_LARGEST_PACKET);
    const char *settings[PUSH_SETTING_COUNT];
    if (!receive_settings(packet, settings))
        return cli_fail("this program is started by 'vmscope run --push'");
    delivery work;
    if (!delivery_open(&work, settings))
        return cli_fail("push: libcurl cannot start");
    while (!client_wait(work.client, STDIN_FILENO, delivery_advance(&work)) ||
           receive_profile(&work))
        continue;
    send_the_rest(&work);
    delivery_close(&work);
    return EXIT_SUCCESS;
}
