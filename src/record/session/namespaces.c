/* The kernel lets only a process with one thread enter a user, mount or time namespace. A call that
 * it refuses is made again with the recorder's threads stopped. */
#include "record/session/namespaces.h"

#include <errno.h>

#include "os/imports.h"
#include "record/session/exit.h"

static int (*real_unshare)(int flags), (*real_setns)(int descriptor, int kind);

/* NULL unless the recorder's threads may be why the call has just failed. */
static vms_recording *step_aside(void) {
    if ((errno != EINVAL && errno != EUSERS) || !vms__exit_has_writer())
        return NULL;
    vms_recording *recording = vms_active();
    vms_service_stop(recording);
    return recording;
}

static int step_back(vms_recording *recording, int result) {
    vms_service_start(recording);
    vms_release(recording);
    return result;
}

static int on_unshare(int flags) {
    int result = real_unshare(flags);
    vms_recording *stopped = result ? step_aside() : NULL;
    return stopped ? step_back(stopped, real_unshare(flags)) : result;
}

static int on_setns(int descriptor, int kind) {
    int result = real_setns(descriptor, kind);
    vms_recording *stopped = result ? step_aside() : NULL;
    return stopped ? step_back(stopped, real_setns(descriptor, kind)) : result;
}

void vms__namespaces_watch(void) {
    static const vms__redirect redirects[] = {VMS__REDIRECT("unshare", on_unshare, real_unshare),
                                              VMS__REDIRECT("setns", on_setns, real_setns)};
    vms__redirect_imports(redirects, sizeof redirects / sizeof *redirects);
}
