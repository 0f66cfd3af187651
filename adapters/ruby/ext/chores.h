/* Work that the recorder's threads want done under the global lock. It runs as a postponed job, at
 * the next point where some thread checks for interrupts. */
#ifndef VMSCOPE_RUBY_CHORES_H
#define VMSCOPE_RUBY_CHORES_H

#include <stdbool.h>

enum {
    CHORE_FORKED = 1 << 0,
    CHORE_HOOKS = 1 << 1, /* Add or remove the call hooks, after a resume or a long pause. */
    CHORE_NAMES = 1 << 2,
    CHORE_THREADS = 1 << 3,
    CHORE_JIT = 1 << 4,
    CHORE_NEW_JIT = 1 << 5, /* The program has enabled one. */
    CHORE_SIZES = 1 << 6,
    CHORE_LIBRARIES = 1 << 7,
    CHORE_BUFFER = 1 << 8,
    CHORE_HOLDERS = 1 << 9
};

/* `perform` is given the chores that were asked for. */
void chores_init(void (*perform)(unsigned chores));

/* The first needs the global lock, and the others work on any thread. The last interrupts nothing,
 * and waits for the next request. */
void chores_request(unsigned chores);
void chores_request_from_outside(unsigned chores);
void chores_request_soon(unsigned chores);

/* For chores that can wait for a moment when a job costs compiled code nothing. Any thread may ask.
 * The second says that this is one, and needs the global lock; the third does so without it. */
void chores_request_unhurried(unsigned chores);
void chores_offer_moment(void);
void chores_offer_moment_from_outside(void);

bool chores_pending(unsigned chores);

#endif
