#include "push/credentials.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LONGEST_CREDENTIALS = 16 * 1024 };

char *credentials_take_from_environment(void) {
    char *value = getenv(CREDENTIALS_VARIABLE);
    if (!value)
        return NULL;
    char *copy = *value ? g_strstrip(g_strdup(value)) : NULL;
    /* /proc/PID/environ shows these bytes whatever is unset, and the program can read that. */
    explicit_bzero(value, strlen(value));
    unsetenv(CREDENTIALS_VARIABLE);
    return copy;
}

char *credentials_read(const char *path) {
    char *text = NULL;
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR) || !g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    return g_strstrip(text);
}

bool credentials_are_well_formed(const char *credentials) {
    for (const char *at = credentials; *at; at++)
        if (g_ascii_iscntrl(*at))
            return false;
    return *credentials && strlen(credentials) <= LONGEST_CREDENTIALS;
}

static char *encoded(const char *credentials) {
    return g_base64_encode((const guchar *)credentials, strlen(credentials));
}

char *credentials_header(const char *credentials) {
    if (!strchr(credentials, ':'))
        return g_strconcat("Authorization: Bearer ", credentials, NULL);
    g_autofree char *pair = encoded(credentials);
    return g_strconcat("Authorization: Basic ", pair, NULL);
}

char *credentials_hide(const char *credentials, const char *text) {
    g_autofree char *pair = encoded(credentials);
    const char *colon = strchr(credentials, ':');
    const char *const forms[] = {pair, credentials, colon ? colon + 1 : ""};
    GString *hidden = g_string_new(text);
    for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
        if (*forms[i])
            g_string_replace(hidden, forms[i], "***", 0);
    return g_string_free(hidden, FALSE);
}
