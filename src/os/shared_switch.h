/* A switch that a signal flips, in memory that a family of processes shares.
 *
 * One signal may reach many of them, as it does when it is sent to their group. So signals that
 * come within half a second of each other form a burst. A burst flips the switch once for each
 * signal of the process that got the most. */
#ifndef VMSCOPE_OS_SHARED_SWITCH_H
#define VMSCOPE_OS_SHARED_SWITCH_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* One process's hold on a switch, which a forked child inherits. All zero is no switch. It is never
 * let go, because a signal may arrive at any time. */
typedef struct vms__switch {
    struct vms__switch_page *page;
    uint16_t last_press; /* The flip that this process's last signal stood for. */
} vms__switch;

/* The number of a signal that may flip a switch, such as USR2 or SIGusr2, or else 0. */
int vms__signal_named(const char *name);

/* Makes a switch for this process and those that it forks. */
bool vms__switch_create(vms__switch *self);

/* Makes one that a process can also join by its id, if it knows `key` and `mode` lets it write. The
 * switch ends with the last process that holds it. Returns the id, or -1 with errno set. */
int vms__switch_publish(vms__switch *self, uint64_t key, mode_t mode);

bool vms__switch_join(vms__switch *self, int id, uint64_t key);

/* Says that this process got the signal. Safe in signal handlers. */
void vms__switch_press(vms__switch *self);

/* How often it has been flipped. The count wraps around. */
uint16_t vms__switch_flips(const vms__switch *self);

#endif
