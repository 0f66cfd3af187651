/* One line for each stack: its frames joined by semicolons, a space, and its value. */
#include <inttypes.h>
#include <string.h>

#include "export/labels.h"
#include "export/stacks.h"

typedef struct folded_writer {
    FILE *out;
    GStrv labels;
    GString *line;
    GArray *ends; /* Where each frame of the last line ended. */
} folded_writer;

/* The format has no quoting. A number after a space would be read as a second value. */
static char *folded_label(char *label) {
    GString *text = g_string_new(label);
    g_free(label);
    g_string_replace(text, ";", "\\x3b", 0);
    const char *space = strrchr(text->str, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")]) {
        gssize at = space - text->str;
        g_string_insert(g_string_erase(text, at, 1), at, "\\x20");
    }
    return g_string_free(text, FALSE);
}

static void write_line(void *context, const export_stack *stack) {
    folded_writer *writer = context;
    gsize *ends = (gsize *)(void *)g_array_set_size(writer->ends, stack->depth)->data;
    g_string_truncate(writer->line, stack->unchanged ? ends[stack->unchanged - 1] : 0);
    for (uint32_t i = stack->unchanged; i < stack->depth; i++) {
        if (i)
            g_string_append_c(writer->line, ';');
        ends[i] = g_string_append(writer->line, writer->labels[stack->frames[i]])->len;
    }
    fwrite(writer->line->str, 1, writer->line->len, writer->out);
    fprintf(writer->out, " %" PRIu64 "\n", stack->values[0]);
}

static bool write_folded(const export_job *job, GError **error G_GNUC_UNUSED) {
    g_auto(GStrv) labels = export_labels(job->profile);
    for (char **label = labels; *label; label++)
        *label = folded_label(*label);
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(GArray) ends = g_array_new(FALSE, FALSE, sizeof(gsize));
    export_each_stack(job, NULL, &job->metric, 1, write_line,
                      &(folded_writer){job->out, labels, line, ends});
    return true;
}

const export_format folded_format = {.name = "folded",
                                     .summary = "a line for each stack, for flame graph tools",
                                     .suffixes = {".folded", ".collapsed"},
                                     .write = write_folded};
