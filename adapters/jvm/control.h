/* Starts and stops the recording, and each part of the agent in its turn. */
#ifndef VMH_CONTROL_H
#define VMH_CONTROL_H

#include <jni.h>

/* Starts the recording that the command asks for. Gives NULL, or why not. `jni` is the calling
 * thread's in a live VM, and NULL in one that is loading its agents. */
const char *control_start(JavaVM *vm, JNIEnv *jni);

/* Takes out every hook and stops the recording. It does nothing if there is none. `jni` is NULL if
 * the VM would not take the calling thread. */
void control_stop(JNIEnv *jni);

#endif
