#include "jit.h"

void jit_start(JNIEnv *jni) { (void)jni; }

void jit_stop(JNIEnv *jni) { (void)jni; }
