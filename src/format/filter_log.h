#ifndef VMSCOPE_FORMAT_FILTER_LOG_H
#define VMSCOPE_FORMAT_FILTER_LOG_H

#include <stdbool.h>

/* False if `path` is a file that holds something other than decisions of the entry filter. */
bool vms__may_be_filter_log(const char *path);

#endif
