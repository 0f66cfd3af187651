/* The tables that are worked out, or read from the file, only when they are asked for. */
#include "analyze/findings.h"
#include "tables/writer.h"

static void fill_findings(row_writer *out, const model *profile) {
    g_autoptr(GArray) findings = findings_of(profile);
    for (guint i = 0; i < findings->len; i++) {
        const finding *found = &g_array_index(findings, finding, i);
        put_text(out, found->rule);
        put_function(out, found->function);
        put_line(out, found->line);
        put_real(out, found->share);
        put_text(out, found->what);
        put_text(out, found->advice);
        put_id(out, found->function);
    }
}

const table_definition derived_tables[] = {
    {"findings",
     "rule TEXT, " FUNCTION_COLUMNS
     ", site_line INTEGER, share REAL, what TEXT, advice TEXT, function_id INTEGER",
     fill_findings},
    {0}};
