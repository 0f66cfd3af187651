/* How commands open a profile: the shared filters, progress, and warnings about damage. */
#ifndef VMSCOPE_CLI_INPUT_H
#define VMSCOPE_CLI_INPUT_H

#include "read/folder.h"

/* For cli_syntax.more_options. Parsing fills `input_filter`. Its `hide_idle` and `hide_service` are
 * the command's defaults, which --idle and --no-idle overrule. */
extern const GOptionEntry input_filter_options[];
extern model_filter input_filter;

/* Makes idle time count by default, for a command that gives the data and ranks nothing. */
static inline void input_keep_idle(void) {
    input_filter.hide_idle = input_filter.hide_service = false;
}

/* --from and --to as the user typed them. A view that gives them a meaning of its own takes them
 * from here. */
extern char *input_from, *input_to;

/* What input_load reads with. A filter that makes no sense ends the program, as wrong usage. */
model_options input_options(void);

/* One reading of a file or a folder, which may be growing, or be a pipe. */
typedef struct input_source {
    const char *path;
    GBytes *bytes;
    model_options options; /* They point to `calendar`, so a source cannot be moved. */
    model_calendar calendar;
} input_source;

/* Reads what --from and --to choose. Clear the source also after a failure. */
bool input_read(input_source *source, const char *path, GError **error);
void input_source_clear(input_source *source);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(input_source, input_source_clear)

/* Loads a file or a folder through `input_filter`. After NULL it has told the user why. */
model *input_load(const char *path);

/* The same, with a stretch of the clock in place of --from and --to. */
model *input_load_stretch(profile_folder *folder, const char *path, model_span stretch);

#endif
