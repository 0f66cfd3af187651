/* Metrics as options name them. */
#ifndef VMSCOPE_CLI_METRIC_OPTION_H
#define VMSCOPE_CLI_METRIC_OPTION_H

#include "read/model.h"

/* False after a usage error that lists the metrics. */
bool metric_parse(const char *name, model_metric_id *metric);

/* False after an error that lists the metrics which the profile has. */
bool metric_require(const model *profile, model_metric_id metric);

#endif
