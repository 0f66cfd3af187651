#include "push/options.h"

#include <string.h>
#include <unistd.h>

#include "cli/command.h"
#include "push/credentials.h"

static char *server_url, *tenant, *authorities, *credentials_file, *queue_size;

const GOptionEntry push_options[] = {
    {"push", 0, 0, G_OPTION_ARG_FILENAME, &server_url,
     "Send each rotated profile to this Pyroscope", "URL"},
    {"push-credentials", 0, 0, G_OPTION_ARG_FILENAME, &credentials_file,
     "Holds USER:PASSWORD or a token", "FILE"},
    {"push-tenant", 0, 0, G_OPTION_ARG_FILENAME, &tenant, "For a server that has several", "ID"},
    {"push-ca", 0, 0, G_OPTION_ARG_FILENAME, &authorities, "Trust these certificates", "FILE"},
    {"push-queue", 0, 0, G_OPTION_ARG_FILENAME, &queue_size, "The most that may wait on disk (64M)",
     "BYTES"},
    {0}};

bool push_is_wanted(void) { return server_url != NULL; }

/* No fault quotes the URL, which may hold a password. */
static const char *fault_of_url(bool has_credentials) {
    if (strchr(server_url, '@'))
        return "--push takes no credentials in its URL, where every user can read them; "
               "set " CREDENTIALS_VARIABLE ", or use --push-credentials";
    g_autoptr(GUri) parts = g_uri_parse(server_url, G_URI_FLAGS_ENCODED, NULL);
    const char *scheme = parts ? g_uri_get_scheme(parts) : "";
    bool is_plain = g_str_equal(scheme, "http");
    if ((!is_plain && !g_str_equal(scheme, "https")) || !g_uri_get_host(parts) ||
        !*g_uri_get_host(parts) || strpbrk(server_url, "?# "))
        return "--push takes a URL that starts with http:// or https://, and has no query";
    if (is_plain && has_credentials && !push_url_is_local(server_url))
        return "credentials go to another machine only over https://";
    return is_plain && authorities ? "--push-ca needs a URL that starts with https://" : NULL;
}

static const char *fault_of_options(const char *credentials) {
    if (credentials_file && !credentials)
        return "--push-credentials takes a regular file that can be read";
    if (credentials && !credentials_are_well_formed(credentials))
        return "credentials are one line: USER:PASSWORD, or a token";
    if (authorities && access(authorities, R_OK) != 0)
        return "--push-ca takes a file that can be read";
    if (tenant && !g_regex_match_simple("^[A-Za-z0-9!_.*'()-]{1,150}\\z", tenant, G_REGEX_RAW, 0))
        return "--push-tenant takes up to 150 letters, digits and !-_.*'()";
    return fault_of_url(credentials != NULL);
}

/* 0 for a text that is no size. */
static guint64 parse_size(const char *text) {
    static const char units[] = "KMG";
    char *rest;
    guint64 number = g_ascii_strtoull(text, &rest, 10);
    const char *unit = *rest ? strchr(units, g_ascii_toupper(*rest)) : NULL;
    int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    if (!g_ascii_isdigit(*text) || rest[unit != NULL] || number > (guint64)G_MAXINT64 >> shift)
        return 0;
    return number << shift;
}

bool push_settings_from_options(const char *settings[PUSH_SETTING_COUNT]) {
    g_autofree char *credentials = credentials_take_from_environment();
    if (!server_url) {
        bool is_stray = tenant || authorities || credentials_file || queue_size;
        if (is_stray)
            cli_usage_error("the options that start with --push- need --push");
        return !is_stray;
    }
    if (credentials_file) {
        g_free(credentials);
        credentials = credentials_read(credentials_file);
    }
    guint64 queue_bytes = parse_size(queue_size ? queue_size : "64M");
    const char *fault =
        queue_bytes ? fault_of_options(credentials) : "--push-queue takes a size such as 64M";
    if (fault) {
        cli_usage_error("%s", fault);
        return false;
    }
    settings[PUSH_URL] = server_url;
    settings[PUSH_TENANT] = tenant;
    settings[PUSH_AUTHORITIES] = authorities;
    settings[PUSH_CREDENTIALS] = g_steal_pointer(&credentials);
    settings[PUSH_CREDENTIALS_FILE] = credentials_file;
    settings[PUSH_QUEUE_BYTES] = g_strdup_printf("%" G_GUINT64_FORMAT, queue_bytes);
    return true;
}
