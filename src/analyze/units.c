#include "analyze/units.h"

#include <glib.h>
#include <math.h>

const char *const time_units[] = {"ns", "us", "ms", "s", NULL};
const char *const byte_units[] = {"B", "kB", "MB", "GB", "TB", NULL};

/* Three significant digits, in units that are each 1000 times the one before. */
static char *scaled(double value, const char *const *units) {
    size_t unit = 0;
    for (; fabs(value) >= 999.5 && units[unit + 1]; unit++)
        value /= 1000;
    int decimals = unit == 0 || fabs(value) >= 99.95 ? 0 : fabs(value) >= 9.995 ? 1 : 2;
    return g_strdup_printf("%.*f %s", decimals, value, units[unit]);
}

char *text_duration(double ns) { return ns == 0 ? g_strdup("0") : scaled(ns, time_units); }

char *text_bytes(double bytes) { return scaled(bytes, byte_units); }

char *text_count(double count) {
    GString *digits = g_string_new(NULL);
    g_string_printf(digits, "%.0f", count);
    for (gssize at = (gssize)digits->len - 3; at > (count < 0); at -= 3)
        g_string_insert_c(digits, at, ',');
    return g_string_free(digits, FALSE);
}
