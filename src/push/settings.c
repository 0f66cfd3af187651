#include "push/settings.h"

#include <arpa/inet.h>

bool push_url_is_local(const char *url) {
    g_autoptr(GUri) parts = g_uri_parse(url, G_URI_FLAGS_ENCODED, NULL);
    const char *host = parts && g_uri_get_host(parts) ? g_uri_get_host(parts) : "";
    struct in_addr address;
    if (inet_pton(AF_INET, host, &address) == 1)
        return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return g_str_equal(host, "localhost") || g_str_equal(host, "::1");
}
