/* Reports three calls. It is both C and C++. */
#include <string.h>

#ifdef VENDORED
#include "vmscope.h"
#else
#include <vmscope/vmscope.h>
#endif

int main(void) {
    vms_host host;
    memset(&host, 0, sizeof host);
    host.size = sizeof host;
    host.runtime = "Outside 1.0";
    host.supported = host.defaults = VMS_RECORD_CALLS;
    vms_recording *recording;
    vms_start(&host, NULL, &recording);
    vms_thread *thread = vms_thread_begin(recording, "main", 0, NULL);
    vms_fn greet = vms_fn_intern(VMS_KIND_SCRIPT, "greet", "hello.src", 1);
    for (int i = 0; i < 3; i++) {
        vms_enter(thread, greet, VMS_TIER_INTERP, 0);
        vms_exit(thread, 0);
    }
    vms_stop(recording);
    vms_thread_end(thread);
    vms_release(recording);
    return 0;
}
