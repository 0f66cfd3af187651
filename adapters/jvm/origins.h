/* Where each package was loaded from. That tells the user's own code from libraries, and leads to
 * its source files. */
#ifndef VMH_ORIGINS_H
#define VMH_ORIGINS_H

#include <jvmti.h>

#include "source_files.h"

/* Looks at the classes that are loaded already. The VM must be live. */
void origins_start(JNIEnv *jni);

void JNICALL origins_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass);

/* Forgets everything, since the next recording has to be told of the libraries again. */
void origins_stop(void);

/* The file to show for a class such as "java/util/Map$Entry". `source` is the name that the class
 * gives its source file, or NULL. Any thread may call this. */
void origins_source_path(const char *class_name, const char *source,
                         char path[static ORIGIN_LONGEST_PATH]);

#endif
