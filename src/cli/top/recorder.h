/* The `vmscope run` or `vmscope attach` whose profile `top` shows. It runs in a session of its own,
 * and writes its output to a file, so that nothing but `top` touches the terminal. */
#ifndef VMSCOPE_CLI_TOP_RECORDER_H
#define VMSCOPE_CLI_TOP_RECORDER_H

#include <glib.h>
#include <stdbool.h>

typedef struct top_recorder {
    GPid pid;
    char *folder;
    char *profile_path;
    char *output_path;
    int stop_requests;
    bool keeps_output;
} top_recorder;

/* `operands` is a command, or one pid. It passes on the recorder's options that parsing found.
 * After false it has told the user why. */
bool top_recorder_start(top_recorder *recorder, char *const *operands, bool attaches);

/* As Ctrl-C would. Asked again, it sends SIGTERM, and then SIGKILL. */
void top_recorder_stop(top_recorder *recorder);

/* The last lines of the output, for g_strfreev. They are the program's own bytes. */
char **top_recorder_last_lines(const top_recorder *recorder, guint count);

/* Copies the output to standard output. Of a long one it copies the end, and keeps the file. */
void top_recorder_replay(top_recorder *recorder);

/* Removes its files. */
void top_recorder_clear(top_recorder *recorder);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(top_recorder, top_recorder_clear)

#endif
