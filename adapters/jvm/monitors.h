/* Waits for `synchronized`. The VM announces those in which a thread has given up spinning. */
#ifndef VMH_MONITORS_H
#define VMH_MONITORS_H

#include <jvmti.h>

void monitors_start(void);

void JNICALL monitors_on_wait(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object);
void JNICALL monitors_on_wait_end(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jobject object);

#endif
