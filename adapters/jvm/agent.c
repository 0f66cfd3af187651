/* The way into a JVM. */
#include "session.h"

/* The VM refuses to start unless this succeeds, so it does even if nothing can be recorded. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved) {
    (void)options;
    (void)reserved;
    if (!session.vm)
        session_start(vm, false);
    return JNI_OK;
}
