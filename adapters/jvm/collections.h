/* Collections. The VM announces only pauses, so they are put together from its counters. */
#ifndef VMH_COLLECTIONS_H
#define VMH_COLLECTIONS_H

#include <jvmti.h>
#include <stdbool.h>

/* False for a collector whose cycles cannot be told. It may be called before the VM has started. */
bool collections_are_visible(void);

/* The VM must be live. */
void collections_start(void);

/* Reports a cycle that is still going on. No callback may be running. */
void collections_stop(void);

/* True while the collector has stopped the program. Safe in signal handlers. */
bool collections_is_pause(void);

void JNICALL collections_on_pause(jvmtiEnv *jvmti);
void JNICALL collections_on_pause_end(jvmtiEnv *jvmti);

#endif
