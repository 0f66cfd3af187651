/* HotSpot has no hook for compilations or deoptimisations short of its flight recorder. It does
 * write a line about each into small rings, for its crash reports, and formats that line with the C
 * library's vsnprintf. Listening there gives every event as it happens, on the thread that it
 * happens on, while the code and the methods concerned cannot be freed.
 *
 * That thread holds a lock of the VM and delays safepoints, so a listener must never call the VM,
 * nor wait for anything that may be waiting for the VM. */
#ifndef VMH_EVENT_LOG_H
#define VMH_EVENT_LOG_H

#include <stdbool.h>

/* False if the VM keeps no such log. */
bool event_log_listen(void);
void event_log_ignore(void);

#endif
