/* A thread that looks for the VM's compiler and collector threads, which come and go unannounced.
 * The VM does not know of it, so the program cannot see it. */
#ifndef VMH_WATCHER_H
#define VMH_WATCHER_H

void watcher_start(void);
void watcher_stop(void);

#endif
