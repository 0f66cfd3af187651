/* Samples that wait for the global lock, because they hold a function that has no name yet. */
#ifndef VMSCOPE_RUBY_BACKLOG_H
#define VMSCOPE_RUBY_BACKLOG_H

#include "snapshot.h"

void backlog_init(void);

/* Keeps a copy of `taken`, and gives a ticket for it; 0 if it was dropped. Needs cache_lock. */
uint64_t backlog_add(vms_thread *probe, const snapshot *taken, vms_duration time);

/* Adds time to a sample that is still waiting. Needs cache_lock. */
bool backlog_extend(uint64_t ticket, vms_duration time);

/* Whether it is worth interrupting the program for backlog_drain. Needs cache_lock. */
bool backlog_is_due(void);

/* Names the functions and records the samples. Not for the allocator's or the collector's hooks. */
void backlog_drain(void);

/* Drops the samples of a thread, or all for NULL. Needs cache_lock. */
void backlog_drop(const vms_thread *probe);

#endif
