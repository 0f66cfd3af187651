/* Clock times, as people write and read them. All figures are nanoseconds since 1970. */
#ifndef VMSCOPE_READ_CLOCK_TIME_H
#define VMSCOPE_READ_CLOCK_TIME_H

#include <stdbool.h>
#include <stdint.h>

#define NS_PER_SECOND UINT64_C(1000000000)

/* Which day a time with no date is on. */
typedef enum clock_day { DAY_UP_TO_ANCHOR, DAY_AFTER_ANCHOR } clock_day;

/* Reads "now", or "[DAY] [HH:MM[:SS[.F]]] [ZONE]" with a day or a time. A day is "today",
 * "yesterday" or YYYY-MM-DD. The zone is the local one unless it is given. */
bool clock_time_parse(const char *text, uint64_t anchor_ns, clock_day day, uint64_t *ns);

/* "2026-03-01 03:10:00" in the local zone, for g_free. `exactly` adds any fraction of a second. */
char *clock_time_text(uint64_t ns, bool exactly);

/* "2026-03-01 03:10:00 to 03:11:00 CET", for g_free. */
char *clock_stretch_text(uint64_t from_ns, uint64_t to_ns);

uint64_t clock_time_now(void);

#endif
