// A library that scripts call, and that calls them back.
#include <cstdlib>
#include <ctime>
#include <dlfcn.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

static volatile unsigned long sink;

static double cpu_seconds() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

namespace geometry {
template <typename Number> struct Grid {
    __attribute__((always_inline)) static inline void relax() {
        for (Number i = 0; i < 200000; i++)
            sink = sink * 3 + i; // the hot line
    }

    OWN_FRAME static void solve(double seconds) {
        for (double stop = cpu_seconds() + seconds; cpu_seconds() < stop;)
            relax(); // the inlined call
    }
};
} // namespace geometry

extern "C" void work_allocate(size_t bytes);

static void *pool_thread(void *) {
    pthread_setname_np(pthread_self(), "pool");
    work_allocate(5 << 20);
    geometry::Grid<int>::solve(0.4);
    return nullptr;
}

OWN_FRAME static void fail_deeply(int depth) {
    if (!depth)
        throw std::runtime_error("as planned");
    fail_deeply(depth - 1);
    sink = sink + 1;
}

extern "C" {
OWN_FRAME void work_inner(double seconds) {
    geometry::Grid<int>::solve(seconds);
    sink = sink + 1;
}

OWN_FRAME void work_outer(void (*callback)(void *), void *context) {
    callback(context);
    sink = sink + 1;
}

OWN_FRAME void work_sleep(unsigned microseconds) {
    usleep(microseconds);
    sink = sink + 1;
}

OWN_FRAME void work_allocate(size_t bytes) {
    static void *volatile kept;
    kept = malloc(bytes);
    sink = sink + (kept != nullptr);
}

void work_in_pool() {
    pthread_t thread;
    pthread_create(&thread, nullptr, pool_thread, nullptr);
    pthread_join(thread, nullptr);
}

// NOLINTNEXTLINE(bugprone-reserved-identifier): it is named as Cython would name it.
OWN_FRAME void __pyx_pf_5shape_6Circle_4area(double seconds) {
    work_inner(seconds);
    sink = sink + 1;
}

// Nothing says where this function's frame ends.
void work_without_tables(unsigned long rounds);
asm(".text; .globl work_without_tables; .type work_without_tables, @function\n"
    "work_without_tables: 1: dec %rdi; jnz 1b; ret; .size work_without_tables, "
    ".-work_without_tables");

// Spends its time in the places where other unwinders deadlock or crash. Gives the rounds that
// failed.
int work_in_awkward_places(const char *library, double seconds) {
    int failures = 0;
    for (unsigned round = 0, stop = 0; !stop; round++) {
        void *loaded = dlopen(library, RTLD_NOW);
        failures += !loaded || dlclose(loaded) != 0;
        for (size_t size = 16; size < 1 << 20; size *= 2) {
            void *volatile block = malloc(size);
            free(block);
        }
        try {
            fail_deeply(20);
            failures++;
        } catch (const std::runtime_error &) {
            stop = cpu_seconds() > seconds;
        }
        pid_t child = round % 64 ? -1 : fork();
        if (!child)
            _exit(0);
        int status = 0;
        failures += child > 0 && (waitpid(child, &status, 0) != child || status != 0);
    }
    return failures;
}
}
