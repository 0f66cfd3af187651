/* What every part of the agent shares: the VM, the recording, and the gate for callbacks. */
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

/* Bracket the work of a callback, which must do none if session_enter is false. The VM does not
 * wait for running callbacks when their event is turned off, so control_stop has to. */
bool session_enter(void);
void session_leave(void);

/* session_enter is true from session_open until session_close. That waits for the callbacks that
 * are inside, and is false if one still is after two seconds, as when a debugger has suspended it.
 */
void session_open(void);
bool session_close(void);
bool session_is_open(void);

/* Asks the VM for capabilities. False if it refuses. */
bool session_can(const jvmtiCapabilities *wanted);

/* Turns an event on. False if the VM refuses. */
bool session_listen(jvmtiEvent event);

/* Call it when JVMTI has made many local references, or -Xcheck:jni warns of them. */
void session_allow_references(JNIEnv *jni, jint count);

/* Frees what JVMTI has allocated, or NULL. */
void session_free(void *memory);

/* A field of one of the JDK's classes, or NULL. It leaves no exception pending. */
jfieldID session_field(JNIEnv *jni, const char *class_name, const char *name, const char *type);

#endif
