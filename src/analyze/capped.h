/* Turns a computed figure back into an integer. */
#ifndef VMSCOPE_ANALYZE_CAPPED_H
#define VMSCOPE_ANALYZE_CAPPED_H

#include <stdint.h>

/* Rounds down a figure that is not negative. A damaged file can make any figure too large for an
 * integer, or NAN, and a plain cast of those is undefined. */
static inline uint64_t capped_integer(double value) {
    return (uint64_t)(value < 0x1p63 ? value : 0x1p63);
}

#endif
