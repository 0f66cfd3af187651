#include "push/sender/delivery.h"

#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "push/sender/requests.h"

enum {
    MOST_DOUBLINGS = 6, /* From one second to about a minute. */
    LONGEST_RETRY_AFTER_SECONDS = 600,
    TRIES_BEFORE_THE_NEXT = 4,
    MOST_KINDS_OF_TROUBLE = 32
};

enum { BAD_REQUEST = 400, TIMED_OUT = 408, TOO_LARGE = 413, UNPROCESSABLE = 422, TOO_MANY = 429 };

bool delivery_open(delivery *self, const char *const settings[PUSH_SETTING_COUNT]) {
    *self = (delivery){.url = settings[PUSH_URL], .client = client_new(settings)};
    if (!self->client)
        return false;
    self->told = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    queue_open(&self->queue, settings[PUSH_FOLDER], self->url, settings[PUSH_TENANT],
               g_ascii_strtoull(settings[PUSH_QUEUE_BYTES], NULL, 10));
    return true;
}

/* Whether a failure has not been reported yet. Reasons that differ only in their numbers, or in the
 * labels that they quote, count as the same. */
static bool is_news(delivery *self, long status, const char *reason) {
    g_autoptr(GRegex) details = g_regex_new("'.*'|\\{.*\\}|\\S*\\d\\S*", G_REGEX_RAW, 0, NULL);
    g_autofree char *gist = g_regex_replace_literal(details, reason, -1, 0, "", 0, NULL);
    return g_hash_table_size(self->told) < MOST_KINDS_OF_TROUBLE &&
           g_hash_table_add(self->told, g_strdup_printf("%ld %s", status, gist ? gist : ""));
}

void delivery_add(delivery *self, const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) requests = requests_for(path, &error);
    if (!requests) {
        cli_warn("push: %s", error->message);
        return;
    }
    g_autofree char *file = g_path_get_basename(path);
    for (guint i = 0; i < requests->len; i++) {
        g_autofree char *name = g_strdup_printf("%s.%04u", file, i);
        if (!queue_add(&self->queue, name, requests->pdata[i]) && !self->unwritten++)
            cli_warn("push: cannot write in %s: %s", self->queue.folder, g_strerror(errno));
    }
    guint dropped = queue_trim(&self->queue);
    if (dropped && !self->overflowed)
        cli_warn("push: the queue is full, so its oldest requests are dropped; --push-queue sets "
                 "its size");
    self->overflowed += dropped;
}

static void tell_losses(delivery *self) {
    if (self->overflowed)
        cli_warn("push: requests dropped from the full queue: %u", self->overflowed);
    if (self->unwritten)
        cli_warn("push: requests that could not be written: %u", self->unwritten);
    self->overflowed = self->unwritten = 0;
}

static void note_success(delivery *self) {
    queue_remove_taken(&self->queue);
    if (self->has_told_outage) {
        cli_warn("push: %s takes profiles again", self->url);
        tell_losses(self);
    }
    self->has_told_outage = false;
    self->failures = 0;
}

/* The fault is in the request itself, so another try would end the same way. */
static void note_refusal(delivery *self, const http_answer *answer) {
    queue_remove_taken(&self->queue);
    self->refused++;
    self->failures = 0;
    if (is_news(self, answer->status, answer->reason))
        cli_warn("push: %s refused a profile (HTTP %ld): %s", self->url, answer->status,
                 answer->reason);
}

/* Wrong credentials and a wrong path can be put right, so their requests wait too. */
static void tell_failure(delivery *self, const http_answer *answer) {
    long status = answer->status;
    bool will_pass = !status || status >= 500 || status == TIMED_OUT || status == TOO_MANY;
    bool is_new_refusal = !will_pass && is_news(self, status, answer->reason);
    if (self->has_told_outage && !is_new_refusal)
        return;
    self->has_told_outage = true;
    if (status)
        cli_warn("push: %s answered HTTP %ld: %s; profiles wait on disk", self->url, status,
                 answer->reason);
    else
        cli_warn("push: cannot reach %s: %s; profiles wait on disk", self->url, answer->reason);
}

static void note_failure(delivery *self, const http_answer *answer) {
    tell_failure(self, answer);
    /* The random part keeps the machines of a fleet from all trying again at once. */
    double seconds = (1 << MIN(self->failures, MOST_DOUBLINGS)) * g_random_double_range(0.5, 1);
    seconds = MAX(seconds, (double)MIN(answer->retry_after_seconds, LONGEST_RETRY_AFTER_SECONDS));
    self->next_try_us = g_get_monotonic_time() + (gint64)(seconds * G_TIME_SPAN_SECOND);
    /* One request that the server never takes must not hold up the rest. */
    if (++self->failures % TRIES_BEFORE_THE_NEXT == 0 && answer->status)
        queue_postpone_taken(&self->queue);
    else
        queue_return_taken(&self->queue);
}

static void note_answer(delivery *self, const http_answer *answer) {
    long status = answer->status;
    if (status / 100 == 2)
        note_success(self);
    else if (status == BAD_REQUEST || status == TOO_LARGE || status == UNPROCESSABLE)
        note_refusal(self, answer);
    else
        note_failure(self, answer);
}

gint64 delivery_advance(delivery *self) {
    if (!client_is_busy(self->client)) {
        gint64 pause = self->next_try_us - g_get_monotonic_time();
        GBytes *request = pause > 0 ? NULL : queue_take(&self->queue);
        if (!request)
            return pause > 0 ? pause : G_TIME_SPAN_MINUTE;
        client_post(self->client, request);
    }
    http_answer answer;
    if (!client_advance(self->client, &answer))
        return G_TIME_SPAN_SECOND;
    note_answer(self, &answer);
    g_free(answer.reason);
    return 0;
}

void delivery_close(delivery *self) {
    tell_losses(self);
    if (self->refused)
        cli_warn("push: requests that the server refused: %u", self->refused);
    if (self->queue.backlog.length)
        cli_warn("push: requests left in %s for the next run: %u", self->queue.folder,
                 self->queue.backlog.length);
    queue_close(&self->queue);
    g_hash_table_unref(self->told);
    client_free(self->client);
}
