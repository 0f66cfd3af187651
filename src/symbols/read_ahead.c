#include "symbols/read_ahead.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <signal.h>

#include "os/threads.h"

/* The library is dropped after KEPT_US. After a longer run nobody notices the time that reading it
 * takes, so the memory is not worth keeping. */
enum { LOOK_US = 50 * G_TIME_SPAN_MILLISECOND, KEPT_US = 30 * G_TIME_SPAN_SECOND };

static struct {
    GMutex lock; /* Held while the library is being read. */
    char *profile_path;
    goffset first_size;
    bool is_too_late;
    binary *c_library;
} ahead;

static goffset profile_size(void) {
    GStatBuf about;
    return g_stat(ahead.profile_path, &about) == 0 ? about.st_size : 0;
}

/* Waits for the profile to grow. By then the program has been forked, so it cannot inherit a
 * descriptor that this thread opens. */
static void *read_c_library(void *unused) {
    gint64 end_us = g_get_monotonic_time() + KEPT_US;
    while (profile_size() == ahead.first_size) {
        if (g_get_monotonic_time() > end_us)
            return unused;
        g_usleep(LOOK_US);
    }
    Dl_info library;
    g_mutex_lock(&ahead.lock);
    if (!ahead.is_too_late && dladdr((void *)sigwaitinfo, &library))
        ahead.c_library = binary_open_any_build(library.dli_fname);
    g_mutex_unlock(&ahead.lock);
    g_usleep(KEPT_US);
    g_mutex_lock(&ahead.lock);
    g_clear_pointer(&ahead.c_library, binary_close);
    g_mutex_unlock(&ahead.lock);
    return unused;
}

void read_ahead_start(const char *profile_path) {
    ahead.profile_path = g_strdup(profile_path);
    ahead.first_size = profile_size();
    binary_choose_servers();
    pthread_t thread;
    if (vms__spawn(&thread, read_c_library, NULL))
        pthread_detach(thread);
}

binary *read_ahead_take(const uint8_t *build_id, size_t build_id_size) {
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&ahead.lock);
    ahead.is_too_late = true;
    return ahead.c_library && binary_has_build_id(ahead.c_library, build_id, build_id_size)
               ? g_steal_pointer(&ahead.c_library)
               : NULL;
}
