#include "push/sender/client.h"

#include <curl/curl.h>
#include <jansson.h>
#include <poll.h>
#include <string.h>
#include <vmscope/base.h>

#include "push/credentials.h"
#include "push/sender/authorities.h"

enum { CONNECT_SECONDS = 10, REQUEST_SECONDS = 30, LONGEST_BODY = 64 * 1024, LONGEST_REASON = 500 };

struct http_client {
    const char *const *settings;
    CURLM *transfers;
    CURL *transfer;
    char *credentials;
    struct curl_slist *headers;
    GBytes *request; /* NULL between requests. */
    GString *response;
    char failure[CURL_ERROR_SIZE];
};

static size_t keep_response(char *bytes, size_t one, size_t size, void *context) {
    GString *response = context;
    g_string_append_len(response, bytes, (gssize)MIN(one * size, LONGEST_BODY - response->len));
    return one * size;
}

/* libcurl's defaults are relied on: it verifies the certificate and the host's name, and follows
 * no redirection, which would take the profile to a place that the user did not name. */
static void configure(http_client *client) {
    CURL *transfer = client->transfer;
    g_autoptr(GString) url = g_string_new(client->settings[PUSH_URL]);
    while (g_str_has_suffix(url->str, "/"))
        g_string_truncate(url, url->len - 1);
    curl_easy_setopt(transfer, CURLOPT_URL,
                     g_string_append(url, "/push.v1.PusherService/Push")->str);
    curl_easy_setopt(transfer, CURLOPT_USERAGENT, "vmscope/" VMS_VERSION);
    curl_easy_setopt(transfer, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(transfer, CURLOPT_TIMEOUT, (long)REQUEST_SECONDS);
    curl_easy_setopt(transfer, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(transfer, CURLOPT_ERRORBUFFER, client->failure);
    curl_easy_setopt(transfer, CURLOPT_WRITEFUNCTION, keep_response);
    curl_easy_setopt(transfer, CURLOPT_WRITEDATA, client->response);
    const char *chosen = client->settings[PUSH_AUTHORITIES];
    const char *authorities = *chosen ? chosen : authorities_of_system();
    if (authorities) {
        curl_easy_setopt(transfer, CURLOPT_CAINFO, authorities);
        curl_easy_setopt(transfer, CURLOPT_CAPATH, NULL);
    }
    /* Credentials may go to this machine in the clear, so they must not pass through a proxy. */
    if (push_url_is_local(client->settings[PUSH_URL]))
        curl_easy_setopt(transfer, CURLOPT_PROXY, "");
}

http_client *client_new(const char *const settings[PUSH_SETTING_COUNT]) {
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK)
        return NULL;
    http_client *client = g_new0(http_client, 1);
    client->settings = settings;
    client->transfers = curl_multi_init();
    client->transfer = curl_easy_init();
    client->credentials = g_strdup(settings[PUSH_CREDENTIALS]);
    client->response = g_string_new(NULL);
    if (!client->transfers || !client->transfer) {
        client_free(client);
        return NULL;
    }
    configure(client);
    return client;
}

static void end_request(http_client *client) {
    curl_multi_remove_handle(client->transfers, client->transfer);
    g_clear_pointer(&client->headers, curl_slist_free_all);
    g_clear_pointer(&client->request, g_bytes_unref);
}

void client_free(http_client *client) {
    end_request(client);
    curl_easy_cleanup(client->transfer);
    curl_multi_cleanup(client->transfers);
    curl_global_cleanup();
    g_string_free(client->response, TRUE);
    g_free(client->credentials);
    g_free(client);
}

/* Reads the file of credentials again, since it may be replaced while the service runs. While it
 * cannot be read, the last credentials are used. */
static void refresh_credentials(http_client *client) {
    g_autofree char *fresh = credentials_read(client->settings[PUSH_CREDENTIALS_FILE]);
    if (fresh && credentials_are_well_formed(fresh)) {
        g_free(client->credentials);
        client->credentials = g_steal_pointer(&fresh);
    }
}

static struct curl_slist *make_headers(const http_client *client) {
    struct curl_slist *headers = curl_slist_append(NULL, "Content-Type: application/proto");
    headers = curl_slist_append(headers, "Connect-Protocol-Version: 1");
    headers = curl_slist_append(headers, "Expect:");
    if (*client->settings[PUSH_TENANT]) {
        g_autofree char *line = g_strconcat("X-Scope-OrgID: ", client->settings[PUSH_TENANT], NULL);
        headers = curl_slist_append(headers, line);
    }
    if (*client->credentials) {
        g_autofree char *line = credentials_header(client->credentials);
        headers = curl_slist_append(headers, line);
    }
    return headers;
}

void client_post(http_client *client, GBytes *body) {
    refresh_credentials(client);
    client->request = body;
    client->headers = make_headers(client);
    client->failure[0] = '\0';
    g_string_truncate(client->response, 0);
    gsize size;
    const void *bytes = g_bytes_get_data(body, &size);
    curl_easy_setopt(client->transfer, CURLOPT_HTTPHEADER, client->headers);
    curl_easy_setopt(client->transfer, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(client->transfer, CURLOPT_POSTFIELDS, size ? bytes : "");
    curl_multi_add_handle(client->transfers, client->transfer);
}

bool client_is_busy(const http_client *client) { return client->request != NULL; }

/* The server's errors are JSON with a message. A gateway's may be anything. */
static char *reason_in(const http_client *client, const char *text) {
    json_auto_t *document = json_loads(text, 0, NULL);
    const char *message = json_string_value(json_object_get(document, "message"));
    char *reason = g_strstrip(credentials_hide(client->credentials, message ? message : text));
    if (strlen(reason) > LONGEST_REASON)
        g_strlcpy(reason + LONGEST_REASON - strlen("..."), "...", sizeof "...");
    return reason;
}

bool client_advance(http_client *client, http_answer *answer) {
    int count;
    curl_multi_perform(client->transfers, &count);
    const CURLMsg *message = curl_multi_info_read(client->transfers, &count);
    if (!message || message->msg != CURLMSG_DONE)
        return false;
    *answer = (http_answer){0};
    curl_off_t retry_after = 0;
    curl_easy_getinfo(client->transfer, CURLINFO_RESPONSE_CODE, &answer->status);
    curl_easy_getinfo(client->transfer, CURLINFO_RETRY_AFTER, &retry_after);
    answer->retry_after_seconds = retry_after;
    const char *failure =
        *client->failure ? client->failure : curl_easy_strerror(message->data.result);
    answer->reason = reason_in(client, answer->status ? client->response->str : failure);
    end_request(client);
    return true;
}

bool client_wait(http_client *client, int descriptor, gint64 most_us) {
    struct curl_waitfd extra = {.fd = descriptor, .events = CURL_WAIT_POLLIN};
    curl_multi_poll(client->transfers, &extra, descriptor >= 0,
                    (int)(MAX(most_us, 0) / G_TIME_SPAN_MILLISECOND) + 1, NULL);
    /* libcurl does not pass on that the other end has closed. */
    return poll(&(struct pollfd){.fd = descriptor, .events = POLLIN}, 1, 0) > 0;
}
