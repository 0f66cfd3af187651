#include "cli/duration_option.h"

#include <math.h>

#include "cli/command.h"

bool duration_parse(const char *text, uint64_t *ns) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"", 1e9},  {"h", 3600e9}, {"m", 60e9}, {"min", 60e9},
                 {"s", 1e9}, {"ms", 1e6},   {"us", 1e3}, {"ns", 1}};
    char *unit;
    double number = g_ascii_strtod(text, &unit);
    for (size_t i = 0; unit != text && number >= 0 && i < G_N_ELEMENTS(units); i++)
        if (g_str_equal(unit, units[i].name)) {
            *ns = (uint64_t)round(MIN(number * units[i].ns, 0x1p63));
            return true;
        }
    return false;
}

bool duration_option(const char *option, const char *text, uint64_t *ns) {
    if (!text || duration_parse(text, ns))
        return true;
    cli_usage_error("%s takes a time such as 1.5s, 200ms or 30us, and not '%s'", option, text);
    return false;
}
