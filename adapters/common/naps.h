/* For a thread that polls. */
#ifndef VMSCOPE_ADAPTERS_NAPS_H
#define VMSCOPE_ADAPTERS_NAPS_H

#include <time.h>

enum { NAP_MILLISECOND = 1000000 };

/* Sleeps for less than a second. A signal may cut that short. */
static inline void nap_ns(long length_ns) {
    nanosleep(&(struct timespec){.tv_nsec = length_ns}, NULL);
}

#endif
