#include "record/session/labels.h"

#include <stdio.h>
#include <string.h>

enum { LONGEST_LABEL_KEY = 200, LONGEST_LABEL_VALUE = 2048 };

#define LABEL_KEY_STARTS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_"

static const char *next_label(const char *line) {
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

bool vms__labels_are_valid(const char *lines) {
    for (const char *line = lines; line; line = next_label(line)) {
        size_t key = strspn(line, LABEL_KEY_STARTS "0123456789.");
        if (!strspn(line, LABEL_KEY_STARTS) || key > LONGEST_LABEL_KEY || line[key] != '=')
            return false;
        size_t value = strcspn(line + key + 1, "\n");
        if (!value || value > LONGEST_LABEL_VALUE)
            return false;
    }
    return true;
}

static bool label_is_given_again(const char *line, size_t key_size) {
    for (const char *later = line; (later = next_label(later));)
        if (strncmp(later, line, key_size + 1) == 0)
            return true;
    return false;
}

void vms__labels_store(vms_recording *recording, const char *lines) {
    for (const char *line = lines; line; line = next_label(line)) {
        size_t key_size = strcspn(line, "=");
        const char *text = line + key_size + 1;
        char key[sizeof "label." + LONGEST_LABEL_KEY], value[LONGEST_LABEL_VALUE + 1];
        snprintf(key, sizeof key, "label.%.*s", (int)key_size, line);
        snprintf(value, sizeof value, "%.*s", (int)strcspn(text, "\n"), text);
        if (!label_is_given_again(line, key_size))
            vms_meta(recording, key, value);
    }
}
