#ifndef VMSCOPE_BASE_ERROR_H
#define VMSCOPE_BASE_ERROR_H

#include <vmscope/base.h>

/* Sets the text of vms_error, and returns `status`. */
vms_status vms__fail(vms_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

#endif
