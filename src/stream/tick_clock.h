/* Turns the readings of the cycle counter in a trace into nanoseconds. */
#ifndef VMSCOPE_STREAM_TICK_CLOCK_H
#define VMSCOPE_STREAM_TICK_CLOCK_H

#include <vmscope/reader.h>

/* The straight line between two of a process's clock pairs. All zero is a line that covers no
 * reading. */
typedef struct vms__tick_line {
    uint64_t first_ticks;
    uint64_t tick_count;
    double first_ns;
    double ns_per_tick;
} vms__tick_line;

/* Sorts the pairs and drops those that repeat or run backwards. Returns how many are left. */
size_t vms__clock_pairs_tidy(vms_clock_pair *pairs, size_t count);

vms__tick_line vms__tick_line_from(const vms_process_info *process, uint64_t ticks);

/* `line` remembers the line that was used last, which most calls need again. */
static inline uint64_t vms__ticks_to_ns(vms__tick_line *line, const vms_process_info *process,
                                        uint64_t ticks) {
    if (VMS_UNLIKELY(ticks - line->first_ticks >= line->tick_count))
        *line = vms__tick_line_from(process, ticks);
    double ns = line->first_ns + (double)(int64_t)(ticks - line->first_ticks) * line->ns_per_tick;
    /* A damaged calibration can give any figure, and converting one out of range is undefined. */
    return (uint64_t)(int64_t)(ns < 0 ? 0 : ns < 0x1p62 ? ns : 0x1p62);
}

#endif
