#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

#include "os/errno_guard.h"

static _Thread_local char last_error[512];

const char *vms_error(void) { return last_error; }

vms_status vms__fail(vms_status status, const char *format, ...) {
    VMS__KEEP_ERRNO;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(last_error, sizeof last_error, format, arguments);
    va_end(arguments);
    return status;
}
