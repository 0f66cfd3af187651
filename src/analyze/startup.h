/* Start-up, which is imports and the loading of an application, and the steady state after it. */
#ifndef VMSCOPE_ANALYZE_STARTUP_H
#define VMSCOPE_ANALYZE_STARTUP_H

#include "read/model.h"

/* For model_options.loads_code. */
bool startup_loads_code(const model_function *function);

/* A metric without its start-up part, with the same ids. `sum` is the steady state's own. */
model_metric *startup_leave_out(const model *profile, model_metric_id id);
void startup_metric_free(model_metric *steady);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(model_metric, startup_metric_free)

/* The same, but NULL unless start-up has a share worth telling apart. */
model_metric *startup_steady_state(const model *profile, model_metric_id id);

/* Whether a summary ranks code by `steady`, which may be NULL, and not by the whole metric. */
bool startup_ranks_steady_state(const model *profile, const model_metric *whole,
                                const model_metric *steady);

/* The wall time that a summary takes its shares of by default: without idleness, even where the
 * model counts that, and without start-up if `is_steady` gets set. */
model_metric *startup_ranked_wall(const model *profile, bool *is_steady);

#endif
