#include "push/labels.h"

#include <string.h>

#include "cli/command.h"

/* The server takes 30. The sender adds up to five, and the server one. */
enum { MOST_LABELS = 24 };

char *label_name(const char *key) { return g_strdelimit(g_strdup(key), ".", '_'); }

static const char *fault_of(const char *key, const char *value, GHashTable *keys_by_name) {
    if (g_str_has_prefix(key, "__"))
        return "names that start with __ are the server's own";
    if (strlen(key) > LABEL_LONGEST_NAME || strlen(value) > LABEL_LONGEST_VALUE)
        return "the server takes 1024 bytes in a name, and 2048 in a value";
    g_autofree char *name = label_name(key);
    const char *namesake = g_hash_table_lookup(keys_by_name, name);
    if (namesake && !g_str_equal(namesake, key))
        return "the server reads a dot as _, which makes it the same as another";
    g_hash_table_insert(keys_by_name, g_steal_pointer(&name), (char *)key);
    return g_hash_table_size(keys_by_name) > MOST_LABELS ? "at most 24 can be sent" : NULL;
}

bool labels_check(const char *lines) {
    g_auto(GStrv) labels = g_strsplit(lines ? lines : "", "\n", -1);
    g_autoptr(GHashTable) keys = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (char **label = labels; *label; label++) {
        char *equals = strchr(*label, '=');
        if (!equals)
            continue;
        *equals = '\0';
        const char *fault = fault_of(*label, equals + 1, keys);
        if (fault) {
            cli_usage_error("cannot push the label '%s': %s", *label, fault);
            return false;
        }
    }
    return true;
}
