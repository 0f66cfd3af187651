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

static bool clock_shows_same(GTimeZone *zone, uint64_t a_ns, uint64_t b_ns) {
    g_autoptr(GDateTime) a = date_in(zone, a_ns);
    g_autoptr(GDateTime) b = date_in(zone, b_ns);
    return g_date_time_get_hour(a) == g_date_time_get_hour(b) &&
           g_date_time_get_minute(a) == g_date_time_get_minute(b);
}

/* The nearest such time on the wanted side of the anchor. On the day that summer time ends, the
 * clock shows some times twice, an hour or half an hour apart. */
static bool nearest_time(uint64_t anchor_ns, bool wants_later, char *const *fields, GTimeZone *zone,
                         uint64_t *ns) {
    const uint64_t half_hour_ns = 1800 * NS_PER_SECOND;
    uint64_t least_ns = UINT64_MAX, on_day_ns;
    for (int days_on = -1; days_on <= 1; days_on++) {
        if (!time_near(anchor_ns, days_on, fields, zone, &on_day_ns))
            continue;
        for (int halves = -2; halves <= 2; halves++) {
            uint64_t time_ns = on_day_ns + (uint64_t)halves * half_hour_ns;
            uint64_t away_ns = wants_later ? time_ns - anchor_ns : anchor_ns - time_ns;
            if ((time_ns > anchor_ns) == wants_later && away_ns < least_ns &&
                clock_shows_same(zone, time_ns, on_day_ns)) {
                least_ns = away_ns;
                *ns = time_ns;
            }
        }
    }
    return least_ns != UINT64_MAX;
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
    return nearest_time(anchor_ns, which == DAY_AFTER_ANCHOR, fields, zone, ns);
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
    from_ns += NS_PER_SECOND / 2;
    to_ns += NS_PER_SECOND / 2;
    g_autofree char *first_zone = local_text(from_ns, "%Z");
    g_autofree char *last_zone = local_text(to_ns, "%Z");
    g_autofree char *from =
        local_text(from_ns, g_str_equal(first_zone, last_zone) ? "%F %T" : "%F %T %Z");
    g_autofree char *to = local_text(to_ns, "%F %T %Z");
    bool is_one_day = strncmp(from, to, DATE_LENGTH) == 0;
    return g_strdup_printf("%s to %s", from, is_one_day ? to + DATE_LENGTH + 1 : to);
}
