#include "record/session/option_values.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <vmscope/options.h>

#include "os/clock.h"
#include "os/shared_switch.h"

static const char *const feature_names[] = {"calls", "samples", "alloc", "live",   "gc", "jit",
                                            "types", "locks",   "trace", "native", NULL};

/* strtod would follow the program's locale, in which the point may be a comma. */
static bool parse_scaled(const char *text, const char *end, uint64_t scale, uint64_t *value) {
    double number = 0, divisor = 1;
    bool after_point = false, has_digit = false;
    for (; text < end; text++) {
        if (*text == '.' && !after_point && scale > 1) {
            after_point = true;
            continue;
        }
        if (!isdigit((unsigned char)*text))
            return false;
        number = number * 10 + (*text - '0');
        divisor *= after_point ? 10 : 1;
        has_digit = true;
    }
    number = number * (double)scale / divisor + 0.5;
    *value = number < 1e18 ? (uint64_t)number : UINT64_MAX;
    return has_digit;
}

bool vms__parse_count(const char *text, uint64_t *value) {
    return parse_scaled(text, strchr(text, '\0'), 1, value);
}

bool vms__parse_bytes(const char *text, uint64_t *value) {
    static const char *const suffixes[][3] = {
        {"", "B", "B"}, {"K", "KB", "KiB"}, {"M", "MB", "MiB"}, {"G", "GB", "GiB"}};
    const char *suffix = text + strspn(text, "0123456789.");
    for (unsigned power = 0; power < 4; power++)
        for (unsigned spelling = 0; spelling < 3; spelling++)
            if (strcasecmp(suffix, suffixes[power][spelling]) == 0)
                return parse_scaled(text, suffix, UINT64_C(1) << 10 * power, value);
    return false;
}

bool vms__parse_seconds(const char *text, uint64_t *ns) {
    return parse_scaled(text, strchr(text, '\0'), VMS__SECOND, ns);
}

bool vms__parse_switch(const char *text, uint64_t *value) {
    *value = strcmp(text, "1") == 0 || strcasecmp(text, "true") == 0;
    return *value || strcmp(text, "0") == 0 || strcasecmp(text, "false") == 0;
}

bool vms__parse_clock(const char *text, uint64_t *is_exact) {
    *is_exact = strcmp(text, "exact") == 0;
    return *is_exact || strcmp(text, "ticks") == 0;
}

bool vms__parse_signal(const char *text, uint64_t *number) {
    *number = (uint64_t)vms__signal_named(text);
    return *number != 0;
}

bool vms__parse_features(const char *text, uint64_t *features) {
    static const char separators[] = ", \n";
    *features = 0;
    while (*(text += strspn(text, separators))) {
        size_t size = strcspn(text, separators);
        unsigned bit = 0;
        while (feature_names[bit] &&
               (strncmp(feature_names[bit], text, size) != 0 || feature_names[bit][size]))
            bit++;
        if (!feature_names[bit])
            return false;
        *features |= 1U << bit;
        text += size;
    }
    return *features != 0;
}

const char *vms_features_text(vms_features features, char *buffer, size_t size) {
    if (size)
        buffer[0] = '\0';
    for (size_t bit = 0, used = 0; feature_names[bit] && used < size; bit++)
        if (features >> bit & 1)
            used += (size_t)snprintf(buffer + used, size - used, "%s%s", used ? ", " : "",
                                     feature_names[bit]);
    return buffer;
}
