/* Copies the receiver types that HotSpot has counted into type-feedback sites. */
#ifndef VMH_CALL_SITES_H
#define VMH_CALL_SITES_H

/* Gives NULL, or a sentence on why there will be no sites. */
const char *call_sites_start(void);

/* Catches up, unless that would take more than a hundredth of the time. */
void call_sites_update(void);

/* Catches up for the last time, and ends the sites. Both do nothing unless started. */
void call_sites_stop(void);

#endif
