/* The user's own code is what comes from a folder or a source file, and what shares the first parts
 * of its package's name with the main class. Any other jar is a library, and so is the rest of a
 * jar into which libraries were merged. */
#include "origins.h"

#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../common/affixes.h"
#include "../common/hashes.h"
#include "../common/maps.h"
#include "jit/vm_structs.h"
#include "session.h"

typedef struct code_origin {
    bool is_library;
    char path[]; /* Of the jar or the folder. It may be empty. */
} code_origin;

static struct {
    pthread_mutex_t lock;
    vms_map packages; /* From a hash of the name to code_origin. */
    vms_map libraries;
    char main_class[256]; /* Empty while it is awaited from `main_jar`. */
    char main_jar[PATH_MAX];
    jfieldID domain, code_source, location;
    jobject (*domain_of)(JNIEnv *jni, jclass klass); /* In a VM that hides that field. */
} origins = {.lock = PTHREAD_MUTEX_INITIALIZER};

static uintptr_t hash_of(const char *text, size_t length) {
    return hash_add_bytes(length, text, length) | 1;
}

/* The length of the package in a class's name, with its last slash. */
static size_t package_length(const char *class_name) {
    const char *slash = strrchr(class_name, '/');
    return slash ? (size_t)(slash + 1 - class_name) : 0;
}

static const code_origin *origin_of(const char *class_name) {
    size_t length = package_length(class_name);
    return (void *)(uintptr_t)vms_map_get(&origins.packages, hash_of(class_name, length), length);
}

/* The length of the part of a class's name that says who wrote it: a domain, such as com/acme/, or
 * one word. Under a domain that many projects share, the next word counts too. */
static size_t owner_length(const char *class_name) {
    static const char *const shared[] = {"org/apache/",         "org/eclipse/", "org/codehaus/",
                                         "com/google/",         "com/github/",  "io/github/",
                                         "org/springframework/"};
    enum { LONGEST_TOP_DOMAIN = 3 };
    size_t parts = strcspn(class_name, "/") <= LONGEST_TOP_DOMAIN ? 2 : 1, length = 0;
    for (size_t i = 0; i < sizeof shared / sizeof *shared; i++)
        parts += text_starts_with(class_name, shared[i]);
    for (const char *slash; parts && (slash = strchr(class_name + length, '/')); parts--)
        length = (size_t)(slash + 1 - class_name);
    return length;
}

static bool is_library(const char *class_name, const char *path) {
    if (!text_ends_with(path, ".jar") || !package_length(class_name))
        return false;
    /* Spring Boot's main class only launches the application. */
    if (text_starts_with(class_name, "org/springframework/boot/"))
        return true;
    size_t length = owner_length(origins.main_class);
    return length ? strncmp(class_name, origins.main_class, length) != 0
                  : strcmp(path, origins.main_jar) != 0;
}

/* From "file:/a%20b/c.jar", or "jar:file:/app.jar!/lib/c.jar!/" for one jar inside another. */
static void path_of_url(const char *url, char path[static PATH_MAX]) {
    size_t length = 0;
    url += strcspn(url, "/");
    while (url[0] == '/' && url[1] == '/')
        url++;
    for (; *url && length < PATH_MAX - 1; url++) {
        path[length++] = *url;
        if (*url == '%' && url[1] && url[2]) {
            path[length - 1] = (char)strtol((char[]){url[1], url[2], '\0'}, NULL, 16);
            url += 2;
        }
    }
    while (length && strchr("/!", path[length - 1]))
        length--;
    path[length] = '\0';
}

/* Reads fields alone, since to run Java code here could load classes. False for the JDK's own. */
static bool find_path(JNIEnv *jni, jclass klass, char path[static PATH_MAX]) {
    if (!origins.code_source || !origins.location || !(origins.domain || origins.domain_of))
        return false;
    jobject domain = origins.domain_of ? origins.domain_of(jni, klass)
                                       : (*jni)->GetObjectField(jni, klass, origins.domain);
    jobject source = domain ? (*jni)->GetObjectField(jni, domain, origins.code_source) : NULL;
    jstring location = source ? (*jni)->GetObjectField(jni, source, origins.location) : NULL;
    const char *url = location ? (*jni)->GetStringUTFChars(jni, location, NULL) : NULL;
    bool is_found = url && !text_starts_with(url, "jrt:");
    if (is_found)
        path_of_url(url, path);
    if (url)
        (*jni)->ReleaseStringUTFChars(jni, location, url);
    return is_found;
}

/* Needs the lock. True if the jar is a library that has not been seen before. */
static bool add_origin(const char *class_name, const char *path) {
    size_t length = package_length(class_name), size = strlen(path) + 1;
    code_origin *origin = origin_of(class_name) ? NULL : malloc(sizeof *origin + size);
    if (!origin)
        return false;
    if (!origins.main_class[0] && strcmp(path, origins.main_jar) == 0)
        (void)snprintf(origins.main_class, sizeof origins.main_class, "%s", class_name);
    if (!origins.main_jar[0] && strcmp(class_name, origins.main_class) == 0)
        memcpy(origins.main_jar, path, size);
    origin->is_library = is_library(class_name, path);
    memcpy(origin->path, path, size);
    if (!vms_map_put(&origins.packages, hash_of(class_name, length), length, (uintptr_t)origin)) {
        free(origin);
        return false;
    }
    uintptr_t jar = hash_of(path, size);
    return origin->is_library && !vms_map_get(&origins.libraries, jar, 0) &&
           vms_map_put(&origins.libraries, jar, 0, 1);
}

static void learn_origin(JNIEnv *jni, jclass klass, const char *class_name) {
    char path[PATH_MAX];
    pthread_mutex_lock(&origins.lock);
    bool is_known = origin_of(class_name);
    pthread_mutex_unlock(&origins.lock);
    if (is_known || !find_path(jni, klass, path))
        return;
    pthread_mutex_lock(&origins.lock);
    bool is_new_library = add_origin(class_name, path);
    pthread_mutex_unlock(&origins.lock);
    if (is_new_library)
        vms_meta(session.recording, "library", path);
}

/* `is_wanted` may be NULL. */
static void look_at_class(JNIEnv *jni, jclass klass, bool (*is_wanted)(jclass klass)) {
    enum { LOCAL_REFERENCES = 8 };
    jvmtiEnv *jvmti = session.jvmti;
    jobject loader = NULL;
    char *signature = NULL;
    if ((*jni)->PushLocalFrame(jni, LOCAL_REFERENCES) != JNI_OK)
        return;
    if (!(*jvmti)->GetClassLoader(jvmti, klass, &loader) && loader &&
        (!is_wanted || is_wanted(klass)) &&
        !(*jvmti)->GetClassSignature(jvmti, klass, &signature, NULL) && signature[0] == 'L') {
        signature[strlen(signature) - 1] = '\0';
        learn_origin(jni, klass, signature + 1);
    }
    session_free(signature);
    (*jni)->PopLocalFrame(jni, NULL);
}

void JNICALL origins_on_class_prepare(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass klass) {
    (void)jvmti;
    (void)thread;
    if (!session_enter())
        return;
    look_at_class(jni, klass, NULL);
    session_leave();
}

static bool has_main_method(jclass klass) {
    jvmtiEnv *jvmti = session.jvmti;
    jint count = 0;
    jmethodID *methods = NULL;
    bool is_found = false;
    if ((*jvmti)->GetClassMethods(jvmti, klass, &count, &methods))
        return false;
    for (jint i = 0; i < count && !is_found; i++) {
        char *name = NULL;
        is_found = !(*jvmti)->GetMethodName(jvmti, methods[i], &name, NULL, NULL) &&
                   strcmp(name, "main") == 0;
        session_free(name);
    }
    session_free(methods);
    return is_found;
}

/* The command starts with the main class, its module and class, or the jar that names it. */
static void find_main(void) {
    char *command = NULL;
    if ((*session.jvmti)->GetSystemProperty(session.jvmti, "sun.java.command", &command))
        return;
    char *jar_end = strstr(command, ".jar");
    if (jar_end) {
        char next = jar_end[strlen(".jar")];
        jar_end[strlen(".jar")] = '\0';
        if ((next && next != ' ') || !realpath(command, origins.main_jar))
            origins.main_jar[0] = '\0';
    }
    if (!origins.main_jar[0]) {
        command[strcspn(command, " ")] = '\0';
        (void)snprintf(origins.main_class, sizeof origins.main_class, "%s",
                       command + package_length(command));
        for (char *dot = origins.main_class; (dot = strchr(dot, '.'));)
            *dot = '/';
    }
    session_free(command);
}

static void find_fields(JNIEnv *jni) {
    origins.code_source = session_field(jni, "java/security/ProtectionDomain", "codesource",
                                        "Ljava/security/CodeSource;");
    origins.location = session_field(jni, "java/security/CodeSource", "locationNoFragString",
                                     "Ljava/lang/String;");
    origins.domain_of = (jobject(*)(JNIEnv *, jclass))vm_export("JVM_GetProtectionDomain");
    if (!origins.domain_of)
        origins.domain = session_field(jni, "java/lang/Class", "protectionDomain",
                                       "Ljava/security/ProtectionDomain;");
}

void origins_start(JNIEnv *jni) {
    jint count = 0;
    jclass *classes = NULL;
    find_fields(jni);
    find_main();
    session_listen(JVMTI_EVENT_CLASS_PREPARE);
    if (!session.is_attached || (*session.jvmti)->GetLoadedClasses(session.jvmti, &count, &classes))
        return;
    session_allow_references(jni, count);
    /* Under `run`, the first class from the main jar is the main class. Here it must be sought. */
    for (jint i = 0; i < count && !origins.main_class[0]; i++)
        look_at_class(jni, classes[i], has_main_method);
    for (jint i = 0; i < count; i++) {
        look_at_class(jni, classes[i], NULL);
        (*jni)->DeleteLocalRef(jni, classes[i]);
    }
    session_free(classes);
}

void origins_stop(void) {
    pthread_mutex_lock(&origins.lock);
    map_free_all(&origins.packages);
    vms_map_clear(&origins.libraries);
    source_files_forget();
    origins.main_class[0] = origins.main_jar[0] = '\0';
    pthread_mutex_unlock(&origins.lock);
}

void origins_source_path(const char *class_name, const char *source,
                         char path[static ORIGIN_LONGEST_PATH]) {
    char file[ORIGIN_LONGEST_PATH / 2];
    if (source)
        (void)snprintf(file, sizeof file, "%.*s%s", (int)package_length(class_name), class_name,
                       source);
    else
        (void)snprintf(file, sizeof file, "%.*s.class", (int)strcspn(class_name, "$+"), class_name);
    pthread_mutex_lock(&origins.lock);
    const code_origin *origin = origin_of(class_name);
    if (origin && origin->is_library)
        (void)snprintf(path, ORIGIN_LONGEST_PATH, "%s/%s", origin->path, file);
    else if (!origin || !source || !source_files_find(origin->path, file, path))
        (void)snprintf(path, ORIGIN_LONGEST_PATH, "%s", file);
    pthread_mutex_unlock(&origins.lock);
}
