/* What one type-feedback site counts, apart from where it is kept. */
#ifndef VMSCOPE_RECORD_FEEDBACK_SITE_COUNTS_H
#define VMSCOPE_RECORD_FEEDBACK_SITE_COUNTS_H

#include <vmscope/types.h>

/* Ids take the low 24 bits of `fn_and_version` and `operand`. The rest of the latter is flags. */
enum {
    VMS__SITE_ID_MASK = (1 << 24) - 1,
    VMS__SITE_IN_USE = 1 << 24,
    VMS__SITE_OF_TARGETS = 1 << 25,
    VMS__SITE_IN_BULK = 1 << 26 /* The VM did the counting, at a cost that is not known. */
};

/* As vms_site_read. False if the observer stayed in the middle of reordering the site, and the
 * summary then knows no type. */
bool vms__site_summarise(const vms_site *site, vms_site_summary *summary);

/* vms_site_rearm, without regard to the profile. */
void vms__site_restart(vms_site *site, uint32_t limit, bool forget);

/* An estimate of the time that the site's observations took, in picoseconds. */
uint64_t vms__site_cost_ps(const vms_site *site);

#endif
