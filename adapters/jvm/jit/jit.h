/* What HotSpot's compilers do: compilations, deoptimisations and the receiver types of calls. */
#ifndef VMH_JIT_H
#define VMH_JIT_H

#include <jni.h>

/* Records `jit` and `types`, if the active recording asks for them. The VM must be in its live
 * phase, and `jni` is the calling thread's. */
void jit_start(JNIEnv *jni);

/* Reports what is still pending. Call it before vms_stop, and before the VM's death event returns.
 * It does nothing unless jit_start has run, which may then run again. */
void jit_stop(JNIEnv *jni);

#endif
