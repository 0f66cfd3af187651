#include "read/clock_time.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

enum { FIELD_DAY = 1, FIELD_HOUR, FIELD_MINUTE, FIELD_SECOND, FIELD_ZONE, FIELDS };
enum { LAST_YEAR = 2200, DATE_LENGTH = sizeof "2000-01-01" - 1 };

static const char GRAMMAR[] = "^(today|yesterday|\\d{4}-\\d\\d-\\d\\d)?"
                              "(?:(?(1)(?:T| +))(\\d\\d?):(\\d\\d)(?::(\\d\\d(?:\\.\\d+)?))?)? *"
                              "(Z|UTC|GMT|[+-]\\d\\d(?::?\\d\\d)?|\\w+(?:/[\\w+-]+)+)?$";

uint64_t clock_time_now(void) { return (uint64_t)g_get_real_time() * 1000; }

static GDateTime *date_in(GTimeZone *zone, uint64_t ns) {
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc((gint64)(ns / NS_PER_SECOND));
    return g_date_time_to_timezone(utc, zone);
}

static GTimeZone *zone_named(const char *name) {
    return *name ? g_time_zone_new_identifier(g_str_equal(name, "GMT") ? "UTC" : name)
                 : g_time_zone_new_local();
}

static int number_in(const char *digits) { return (int)strtol(digits, NULL, 10); }

static bool time_on(int year, int month, int day, char *const *fields, GTimeZone *zone,
                    uint64_t *ns) {
    g_autoptr(GDateTime) time = g_date_time_new(
        zone, year, month, day, number_in(fields[FIELD_HOUR]), number_in(fields[FIELD_MINUTE]),
        g_ascii_strtod(fields[FIELD_SECOND], NULL));
    if (!time || g_date_time_to_unix(time) <= 0 || year > LAST_YEAR)
        return false;
    *ns = (uint64_t)g_date_time_to_unix(time) * NS_PER_SECOND +
          (uint64_t)g_date_time_get_microsecond(time) * 1000;
    return true;
}

/* Days are counted on the calendar, since one may have 23 or 25 hours. */
static bool time_near(uint64_t anchor_ns, int days_on, char *const *fields, GTimeZone *zone,
                      uint64_t *ns) {
    g_autoptr(GDateTime) anchor = date_in(zone, anchor_ns);
    g_autoptr(GDateTime) date = g_date_time_add_days(anchor, days_on);
    return time_on(g_date_time_get_year(date), g_date_time_get_month(date),
                   g_date_time_get_day_of_month(date), fields, zone, ns);
}

static bool resolve(char *const *fields, uint64_t anchor_ns, clock_day which, uint64_t *ns) {
    const char *day = fields[FIELD_DAY];
    g_autoptr(GTimeZone) zone = zone_named(fields[FIELD_ZONE]);
    if (!zone || (!*day && !*fields[FIELD_HOUR]))
        return false;
    if (g_ascii_isdigit(*day))
        return time_on(number_in(day), number_in(strchr(day, '-') + 1),
                       number_in(strrchr(day, '-') + 1), fields, zone, ns);
    if (*day)
        return time_near(clock_time_now(), g_str_equal(day, "today") ? 0 : -1, fields, zone, ns);
    if (!time_near(anchor_ns, 0, fields, zone, ns))
        return false;
    bool wants_later = which == DAY_AFTER_ANCHOR;
    return (*ns > anchor_ns) == wants_later ||
           time_near(anchor_ns, wants_later ? 1 : -1, fields, zone, ns);
}

bool clock_time_parse(const char *text, uint64_t anchor_ns, clock_day day, uint64_t *ns) {
    if (g_str_equal(text, "now")) {
        *ns = clock_time_now();
        return true;
    }
    g_autoptr(GRegex) grammar = g_regex_new(GRAMMAR, G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(grammar, text, 0, &match))
        return false;
    g_auto(GStrv) fields = g_new0(char *, FIELDS + 1);
    for (int i = 0; i < FIELDS; i++)
        fields[i] =
            i < g_match_info_get_match_count(match) ? g_match_info_fetch(match, i) : g_strdup("");
    return resolve(fields, anchor_ns, day, ns);
}

static char *local_text(uint64_t ns, const char *format) {
    g_autoptr(GTimeZone) zone = g_time_zone_new_local();
    g_autoptr(GDateTime) time = date_in(zone, ns);
    return g_date_time_format(time, format);
}

char *clock_time_text(uint64_t ns, bool exactly) {
    g_autofree char *seconds = local_text(ns, "%F %T");
    unsigned microseconds = (unsigned)(ns % NS_PER_SECOND / 1000);
    return exactly && microseconds ? g_strdup_printf("%s.%06u", seconds, microseconds)
                                   : g_steal_pointer(&seconds);
}

char *clock_stretch_text(uint64_t from_ns, uint64_t to_ns) {
    g_autofree char *from = clock_time_text(from_ns + NS_PER_SECOND / 2, false);
    g_autofree char *to = local_text(to_ns + NS_PER_SECOND / 2, "%F %T %Z");
    bool is_one_day = strncmp(from, to, DATE_LENGTH) == 0;
    return g_strdup_printf("%s to %s", from, is_one_day ? to + DATE_LENGTH + 1 : to);
}
