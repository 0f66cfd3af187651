/* One recording of the JVM, from its start to its stop. */
#ifndef VMH_SESSION_H
#define VMH_SESSION_H

#include <jvmti.h>
#include <vmscope/vmscope.h>

/* Set before any event is turned on, and changed only once no callback is inside the session. */
typedef struct jvm_session {
    JavaVM *vm;
    jvmtiEnv *jvmti;
    vms_recording *recording;
    bool is_attached; /* The VM was running before the recording began. */
} jvm_session;

extern jvm_session session;

/* Starts the recording that the command asks for. Gives NULL, or why not. `jni` is the calling
 * thread's in a live VM, and NULL in one that is loading its agents. */
const char *session_start(JavaVM *vm, JNIEnv *jni);

/* Takes out every hook and stops the recording. It does nothing if there is none. `jni` is NULL if
 * the VM would not take the calling thread. */
void session_stop(JNIEnv *jni);

/* Bracket the work of a callback, which must do none if session_enter is false. The VM does not
 * wait for running callbacks when their event is turned off, so session_stop has to. */
bool session_enter(void);
void session_leave(void);

/* Asks the VM for capabilities. False if it refuses. */
bool session_can(const jvmtiCapabilities *wanted);

/* Turns an event on. False if the VM refuses. */
bool session_listen(jvmtiEvent event);

/* Call it when JVMTI has made many local references, or -Xcheck:jni warns of them. */
void session_allow_references(JNIEnv *jni, jint count);

vms_label session_type_of(jclass klass);

/* Frees what JVMTI has allocated, or NULL. */
void session_free(void *memory);

/* A field of one of the JDK's classes, or NULL. It leaves no exception pending. */
jfieldID session_field(JNIEnv *jni, const char *class_name, const char *name, const char *type);

#endif
