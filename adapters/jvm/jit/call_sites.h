/* Copies the receiver types that HotSpot has counted into type-feedback sites. */
#ifndef VMH_CALL_SITES_H
#define VMH_CALL_SITES_H

/* Gives NULL, or a sentence on why there will be no sites. */
const char *call_sites_start(void);

/* Adds what the VM has counted since the last time, unless that would take more than a hundredth of
 * the run. */
void call_sites_update(void);

/* Adds the last counts, and ends the sites. Like call_sites_update, it does nothing unless started.
 */
void call_sites_stop(void);

#endif
