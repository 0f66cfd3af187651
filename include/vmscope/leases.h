/* Ids for functions whose code can be unloaded.
 *
 * An id from vms_fn_intern lasts as long as the process, so a VM that keeps loading code with new
 * names would keep growing. A leased id works like any other, but under `vmscope run --rotate` it
 * lapses once neither the VM nor the recording has wanted it for three files in a row. Its memory
 * and its number are then used again, and vms_results shows its figures under VMS_FN_UNKNOWN. */
#ifndef VMSCOPE_LEASES_H
#define VMSCOPE_LEASES_H

#include "names.h"

VMS_BEGIN_API

typedef struct vms_lessee {
    /* Must call vms_fn_renew for each leased id that the VM still holds, or has put in the code
     * map. Called on the writer at each rotation, and never during name_stack, whose rules apply.
     * An id that has lapsed has no name during one such call before it is given out again, so this
     * is also where the VM drops whatever it has filed under such ids. */
    void (*renew_all)(void *context);
    void *context;
} vms_lessee;

/* As vms_fn_intern, for a script function. `lessee` must outlast the recording. The id lasts for
 * good if `lessee` is NULL or is not the recording's first, if vms_fn_intern gives the id too, or
 * if nothing rotates. The texts that vms_fn_get has for it last only as long as the id. */
VMS_API vms_fn vms_fn_lease(const vms_lessee *lessee, const char *name, const char *file,
                            uint32_t line) VMS_OR(0);

/* Both take any id, and 0, and the second makes it last for good. Like vms_fn_lease, they take a
 * short lock and never call into the VM. */
VMS_API void vms_fn_renew(vms_fn fn) VMS_OR_NOTHING;
VMS_API void vms_fn_keep(vms_fn fn) VMS_OR_NOTHING;

VMS_END_API

#endif
