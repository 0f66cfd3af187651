/* The latest part of a profile that is still being written.
 *
 * It holds every chunk that defines something, and the figures of the latest updates alone. So the
 * time to load a model of it follows the number of call paths, and not the length of the run. */
#ifndef VMSCOPE_READ_RECENT_H
#define VMSCOPE_READ_RECENT_H

#include "read/model.h"

typedef struct recent_profile recent_profile;

/* The file need not exist yet. */
recent_profile *recent_new(const char *path, int64_t window_us);
void recent_free(recent_profile *recent);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(recent_profile, recent_free)

/* Takes in what has been written since the last call, and forgets the updates that came more than
 * the window ago. `now_us` is by any steady clock. Returns whether anything changed. */
bool recent_update(recent_profile *recent, int64_t now_us);

/* NULL while there is nothing to read. A process's duration is still that of its whole life, so
 * take rates from its intervals. Forgotten chunks are no loss of the model's. */
model *recent_load(const recent_profile *recent, const model_options *options, GError **error);

#endif
