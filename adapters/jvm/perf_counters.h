/* The counters that HotSpot keeps for tools such as jstat. -XX:-UsePerfData turns them off. */
#ifndef VMH_PERF_COUNTERS_H
#define VMH_PERF_COUNTERS_H

#include <stdint.h>

/* The address of a counter's value, such as that of "sun.gc.cause"; or NULL. It is a linear search.
 */
const volatile void *perf_counter_find(const char *name);

/* 0 for a counter that was not found. */
static inline uint64_t perf_counter_value(const volatile uint64_t *counter) {
    return counter ? *counter : 0;
}

#endif
