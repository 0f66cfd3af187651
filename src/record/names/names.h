#ifndef VMSCOPE_RECORD_NAMES_NAMES_H
#define VMSCOPE_RECORD_NAMES_NAMES_H

#include <vmscope/names.h>

#include "format/encode.h"

enum { VMS__MAX_NAMES = 1 << 21, VMS__MAX_TIERS = 64 };

/* A function keeps its name and its totals after its call paths have been cut, so there may be this
 * many more names than max-nodes. */
enum { VMS__SPARE_NAMES = 8192 };

/* Bounds the functions, and the labels, that can be added from now on. */
void vms__names_limit(uint64_t max_nodes);

/* Makes every name due to be written, for a stream that is new or has lost them. */
void vms__names_begin(void);

/* The same, but a function that exists already is written only once it has been used. */
void vms__names_begin_sparingly(void);
void vms__names_use(vms_fn fn);

/* For a recording that begins. The ids that were leased before it now last for good, since their
 * lessee may be gone. So will new ones, unless `may_lapse` is set. */
void vms__leases_begin(bool may_lapse);

/* The two steps of a rotation. The first calls the lessee, and is false if there is none. The
 * second needs the writer's lock, and calls `on_lapse` with the registry's held. */
bool vms__leases_ask_for_renewal(void);
void vms__leases_end_term(void (*on_lapse)(void *context, vms_fn fn), void *context);

/* Writes the functions, labels and tiers that are new or have changed. The reader of traces
 * cannot read packed ones. */
void vms__names_write(vms__encoder *encoder, bool may_pack);

/* VMS_TRAIT_ flags. Takes no lock. */
uint32_t vms__tier_traits(vms_tier tier);

/* Changes whenever `fn` is described, and seldom otherwise. Takes no lock. */
uint32_t vms__fn_revision(vms_fn fn);

#endif
