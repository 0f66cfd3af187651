/* The traits of a tier that was given none, which the recorder and the reader must agree on. */
#ifndef VMSCOPE_FORMAT_TIERS_H
#define VMSCOPE_FORMAT_TIERS_H

#include <vmscope/names.h>

static inline uint32_t vms__default_traits(uint64_t tier) {
    static const uint8_t built_in[VMS_TIER_UNKNOWN + 1] = {
        [VMS_TIER_SPEC] = VMS_TRAIT_SPECIALISED,
        [VMS_TIER_SPEC_INLINED] = VMS_TRAIT_SPECIALISED | VMS_TRAIT_INLINED,
        [VMS_TIER_JIT] = VMS_TRAIT_COMPILED,
        [VMS_TIER_JIT_INLINED] = VMS_TRAIT_COMPILED | VMS_TRAIT_INLINED};
    return tier <= VMS_TIER_UNKNOWN ? built_in[tier] : VMS_TRAIT_COMPILED;
}

#endif
