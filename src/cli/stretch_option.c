#include "cli/stretch_option.h"

#include <stdlib.h>
#include <string.h>

#include "cli/command.h"
#include "cli/duration_option.h"
#include "read/clock_time.h"

static bool parse_clock_time(const char *text, uint64_t anchor_ns, clock_day day, uint64_t *ns) {
    static const char ago[] = " ago";
    if (!g_str_has_suffix(text, ago))
        return clock_time_parse(text, anchor_ns, day, ns);
    g_autofree char *length = g_strndup(text, strlen(text) - strlen(ago));
    uint64_t now_ns = clock_time_now(), length_ns;
    if (!duration_parse(length, &length_ns) || length_ns >= now_ns)
        return false;
    *ns = now_ns - length_ns;
    return true;
}

bool stretch_is_clock_time(const char *text) {
    uint64_t ns;
    return text && !duration_parse(text, &ns) &&
           parse_clock_time(text, clock_time_now(), DAY_UP_TO_ANCHOR, &ns);
}

void stretch_check(const char *option, const char *text) {
    uint64_t ns;
    if (text && !duration_parse(text, &ns) && !stretch_is_clock_time(text))
        exit(
            cli_usage_error("%s takes a time such as 1.5s, 200ms or 30us, or one of the clock such "
                            "as 03:10, yesterday or '2026-03-01 03:10 UTC', and not '%s'",
                            option, text));
}

static uint64_t resolve(profile_folder *folder, const char *text, uint64_t anchor_ns,
                        clock_day day) {
    uint64_t ns = 0;
    if (duration_parse(text, &ns))
        return folder_start_ns(folder) + ns;
    parse_clock_time(text, anchor_ns ? anchor_ns : clock_time_now(), day, &ns);
    return ns;
}

uint64_t stretch_baseline(profile_folder *folder, const char *text, uint64_t later_ns) {
    g_autofree char *later = clock_time_text(later_ns, true);
    g_autofree char *same_time = g_strconcat(text, strchr(later, ' '), NULL);
    return resolve(folder, stretch_is_clock_time(same_time) ? same_time : text, later_ns - 1,
                   DAY_UP_TO_ANCHOR);
}

model_span stretch_resolve(profile_folder *folder, const char *from, const char *to) {
    model_span span = {0};
    if (from)
        span.start_ns = resolve(folder, from, folder_end_ns(folder), DAY_UP_TO_ANCHOR);
    if (!to)
        return span;
    if (stretch_is_clock_time(from)) {
        span.end_ns = resolve(folder, to, span.start_ns, DAY_AFTER_ANCHOR);
    } else {
        uint64_t start_ns = folder_start_ns(folder);
        span.end_ns = resolve(folder, to, folder_end_ns(folder), DAY_UP_TO_ANCHOR);
        if (span.end_ns <= start_ns)
            span.end_ns = resolve(folder, to, start_ns, DAY_AFTER_ANCHOR);
    }
    if (from && span.end_ns <= span.start_ns)
        exit(cli_usage_error("--to %s must be later than --from %s", to, from));
    return span;
}
