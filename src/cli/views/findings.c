#include "cli/views/findings.h"

#include <stdlib.h>

#include "analyze/findings.h"

size_t findings_print(const report *request, size_t limit, bool with_advice) {
    g_autoptr(GArray) findings = findings_of(request->profile);
    size_t shown = limit ? MIN(limit, findings->len) : findings->len;
    for (size_t i = 0; i < shown; i++) {
        const finding *each = &g_array_index(findings, finding, i);
        if (with_advice ? i > 0 : i == 0)
            fputc('\n', request->out);
        terminal_paragraph(request->out, STYLE_PLAIN, "* ", "%s%s%s",
                           each->where ? each->where : "", each->where ? ": " : "", each->what);
        if (with_advice)
            terminal_paragraph(request->out, STYLE_DIM, "  ", "%s [%s]", each->advice, each->rule);
    }
    if (shown < findings->len)
        report_hint(request, "%zu more; '--view findings --limit 0' shows all.",
                    findings->len - shown);
    return findings->len;
}

static int print(const report *request) {
    if (!findings_print(request, request->limit, true))
        report_say(request, "Nothing stands out in this profile.");
    return EXIT_SUCCESS;
}

const view findings_view = {"findings", "What stands out, and what to try", print, 0, .needs = 0};
