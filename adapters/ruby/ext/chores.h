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

/* chores_request needs the global lock, and the other two work on any thread. chores_request_soon
 * interrupts nothing, and waits for the next request. */
void chores_request(unsigned chores);
void chores_request_from_outside(unsigned chores);
void chores_request_soon(unsigned chores);

/* An unhurried chore waits for a moment when a job costs compiled code nothing, and any thread may
 * ask for one. The two "offer" functions say that this is such a moment. chores_offer_moment needs
 * the global lock. */
void chores_request_unhurried(unsigned chores);
void chores_offer_moment(void);
void chores_offer_moment_from_outside(void);

/* A request from outside goes to the thread that ran last, which in an idle server may stay blocked
 * for long. This has the calling thread put the hooks back instead. It needs the global lock. */
void chores_take_over_hooks(void);

bool chores_pending(unsigned chores);

#endif
