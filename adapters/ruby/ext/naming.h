/* Turns the frames of a walk into functions and lines.
 *
 * The cache does that on any thread for code that has been met before. Other code needs the global
 * lock, so its sample is turned down, and its frames are remembered for naming_catch_up. */
#ifndef VMSCOPE_RUBY_NAMING_H
#define VMSCOPE_RUBY_NAMING_H

#include "session.h"

void naming_init(void);
void naming_after_fork(void);

/* The host's name_stack. */
bool naming_name_stack(void *unused, vms_thread *recorded, vms_naming *naming);

/* Names every sample that has been taken. Not for the collector's hooks. */
void naming_catch_up(void);

/* For a thread that lets go of the global lock, after which none may be left to run a job. */
void naming_before_waiting(void);

/* For the collector's marking, before the cache forgets: names what the cache can, and keeps the
 * rest of the sampled code alive for this collection. */
void naming_before_collection(void);

/* For the walk of a thread that holds the global lock, and was interrupted at `address`. Names the
 * frames that are wanted if that is safe there, which spares compiled code a job. */
void naming_in_handler(uintptr_t address);

#endif
