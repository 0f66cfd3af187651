#include "cli/rotation/recovery.h"

#include <errno.h>
#include <string.h>

#include "cli/command.h"
#include "cli/rotation/series.h"
#include "cli/rotation/spool.h"

typedef struct recovery {
    series *files;
    uint64_t chunk_count;
    int error;
} recovery;

static bool take_chunk(void *context, const vms__chunk *chunk) {
    recovery *self = context;
    bool is_added = series_add(self->files, chunk);
    self->error = is_added ? 0 : errno;
    self->chunk_count += is_added;
    return is_added;
}

static char **words_of(vms__span command) {
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    do {
        g_autofree char *word = g_strndup((const char *)command.at, command.end - command.at);
        g_strv_builder_add(words, word);
        command.at += MIN(strlen(word) + 1, (size_t)(command.end - command.at));
    } while (command.at != command.end);
    return g_strv_builder_end(words);
}

static void recover(const char *folder, spool *left, const spool_origin *origin) {
    g_auto(GStrv) command = words_of(origin->command);
    series_plan plan = {folder,
                        command,
                        left->file->run_id,
                        origin->realtime_ns,
                        origin->period_ns,
                        .is_recovery = true};
    recovery self = {.files = series_new(&plan)};
    bool is_whole = spool_read(left, take_chunk, &self);
    series_tend(self.files, true);
    series_free(self.files);
    bool is_in_use = spool_is_in_use(left);
    spool_close(left, is_whole && !is_in_use);
    if (!is_whole)
        cli_warn("cannot move the rest of a recording from %s to %s: %s", left->file->name, folder,
                 g_strerror(self.error));
    else if (self.chunk_count)
        cli_warn("recovered what was recorded for %s after a run of vmscope was killed%s%s", folder,
                 origin->was_full ? ", up to the limit of what may wait" : "",
                 is_in_use ? "; its program is still running" : "");
}

void recovery_complete_folder(const char *folder) {
    g_auto(GStrv) paths = spool_list(folder);
    for (char **path = paths; *path; path++) {
        g_auto(destination) file = {0};
        spool left;
        spool_origin origin;
        if (!spool_take_over(&left, &file, *path, &origin))
            continue;
        recover(folder, &left, &origin);
        g_free(origin.storage);
    }
}
