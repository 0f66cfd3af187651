/* Comes before every source where glibc is older than 2.34. It has macros alone, because any
 * declaration would keep the compiler from using a precompiled header. */
#include <asm/unistd.h>

/* What is built may meet a newer kernel. These numbers are the same on every processor. */
#define SYS_close_range 436
#define SYS_openat2 437
#define SYS_epoll_pwait2 441

#define closefrom(first)                                                                           \
    do {                                                                                           \
        if (syscall(SYS_close_range, (first), ~0U, 0) != 0)                                        \
            for (int each_ = (first), end_ = getdtablesize(); each_ < end_; each_++)               \
                close(each_);                                                                      \
    } while (0)

#ifdef VMSCOPE_BEFORE_GLIBC_2_30
#define gettid() ((int)syscall(__NR_gettid))

/* The deadline is moved to the calendar's clock, so setting that clock changes one wait. */
#define sem_clockwait(semaphore, clock, deadline)                                                  \
    ({                                                                                             \
        struct timespec own_, real_;                                                               \
        clock_gettime((clock), &own_);                                                             \
        clock_gettime(CLOCK_REALTIME, &real_);                                                     \
        long long end_ = ((deadline)->tv_sec - own_.tv_sec + real_.tv_sec) * 1000000000LL +        \
                         (deadline)->tv_nsec - own_.tv_nsec + real_.tv_nsec;                       \
        sem_timedwait((semaphore), &(struct timespec){end_ / 1000000000, end_ % 1000000000});      \
    })
#endif
