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

/* Starts the recording that the command asks for, while the VM starts or later. Gives NULL, or why
 * not. In a live VM the calling thread must be attached to it. */
const char *session_start(JavaVM *vm, bool is_attached);

/* The rest of the start, for which the VM must be live. Under `run` its own event calls this. */
void session_go_live(JNIEnv *jni);

/* Takes out every hook and stops the recording. It does nothing if there is none. */
void session_stop(JNIEnv *jni);

/* Bracket the work of a callback, which must do none if session_enter is false. The VM does not
 * wait for running callbacks when their event is turned off, so session_stop has to. */
bool session_enter(void);
void session_leave(void);

/* Turns an event on. False if the VM refuses. */
bool session_listen(jvmtiEvent event);

/* Frees what JVMTI has allocated, or NULL. */
void session_free(void *memory);

/* A field of one of the JDK's classes, or NULL. It leaves no exception pending. */
jfieldID session_field(JNIEnv *jni, const char *class_name, const char *name, const char *type);

#endif
