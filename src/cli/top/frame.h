/* Draws one frame of `top`. */
#ifndef VMSCOPE_CLI_TOP_FRAME_H
#define VMSCOPE_CLI_TOP_FRAME_H

#include "cli/top/recorder.h"
#include "read/model.h"

enum { SHOW_OVERVIEW = 'a', SHOW_OUTPUT = 'o', SHOW_HELP = '?' };

typedef struct top_display {
    const char *subject; /* What is being recorded, for as long as there is no profile to say so. */
    const model *profile; /* NULL until there is one. */
    const char *trouble;  /* Why the profile could not be read, or NULL. */
    const top_recorder *recorder;
    char shown;     /* A pane's key, or one of the above. */
    unsigned sorts; /* How often the key for sorting was pressed. */
    bool by_cpu;
    bool hides_libraries;
    bool is_paused;
} top_display;

void frame_draw(const top_display *display);

#endif
