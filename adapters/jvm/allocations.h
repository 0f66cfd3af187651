/* Allocations, which the VM samples by itself, and the objects among them that are still live. */
#ifndef VMH_ALLOCATIONS_H
#define VMH_ALLOCATIONS_H

#include <jvmti.h>

enum { USUAL_ALLOC_RATE = 512 * 1024 };

/* Takes the sampler, before the threads that are to use it start. */
void allocations_prepare(void);

/* The VM must be live. */
void allocations_start(JNIEnv *jni);

/* Frees the tracked objects that cannot be reached, so that the last census holds no garbage. It
 * stops the program for one walk of the heap. */
void allocations_drop_garbage(void);

void JNICALL allocations_on_sample(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object,
                                   jclass klass, jlong size);
void JNICALL allocations_on_free(jvmtiEnv *jvmti, jlong tag);

#endif
