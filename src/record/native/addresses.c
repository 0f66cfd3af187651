#include "record/native/addresses.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <vmscope/map.h>

#include "base/shared.h"
#include "base/support.h"
#include "os/errno_guard.h"
#include "record/names/registry.h"

typedef struct seen_address {
    uintptr_t address;
    vms_fn fn;
    uint16_t module;
} seen_address;

/* Under the registry lock. */
static seen_address *seen_addresses;
static size_t seen_address_count, seen_address_capacity, written_addresses;
static vms_map fns_by_address, addresses_by_fn;

static vms_label module_labels[VMS__MOST_MODULES + 1];

static const char *module_file_name(const vms__module *module) {
    const char *slash = strrchr(module->path, '/');
    return slash ? slash + 1 : module->path;
}

vms_label vms__module_label(const vms__module *module) {
    if (!VMS__PEEK(module_labels[module->number]))
        VMS__POKE(module_labels[module->number], vms_label_intern(module_file_name(module)));
    return VMS__PEEK(module_labels[module->number]);
}

static vms_fn add_address(const vms__machine_frame *frame) {
    VMS__KEEP_ERRNO;
    const vms__module *module = vms__module_numbered(frame->module);
    vms_fn fn = vms_fn_reserve(VMS_KIND_NATIVE);
    if (fn == VMS_FN_UNKNOWN)
        return fn;
    char name[320];
    snprintf(name, sizeof name, "%s+0x%" PRIxPTR, module_file_name(module),
             frame->address - frame->into_function - module->bias);
    vms_fn_describe(fn, name, NULL, 0);
    vms__registry_lock();
    if (VMS__RESERVE(seen_addresses, seen_address_capacity, seen_address_count + 1) &&
        vms_map_put(&fns_by_address, frame->address, frame->module, fn))
        seen_addresses[seen_address_count++] = (seen_address){frame->address, fn, frame->module};
    vms__registry_unlock();
    return fn;
}

vms_fn vms__address_fn(const vms__machine_frame *frame) {
    vms__registry_lock();
    vms_fn fn = (vms_fn)vms_map_get(&fns_by_address, frame->address, frame->module);
    vms__registry_unlock();
    return fn ? fn : add_address(frame);
}

void vms_fn_runs_at(vms_fn fn, uintptr_t address) {
    if (fn <= VMS_FN_UNSAMPLED)
        return;
    vms__registry_lock();
    vms_map_put(&addresses_by_fn, fn, 0, address);
    vms__registry_unlock();
}

uintptr_t vms__address_of_fn(vms_fn fn) { return fn ? vms_map_get(&addresses_by_fn, fn, 0) : 0; }

void vms__addresses_begin(void) {
    vms__registry_lock();
    written_addresses = 0;
    vms__registry_unlock();
}

static void write_addresses_of(vms__encoder *encoder, const vms__module *module, size_t first) {
    vms__chunk_begin(encoder, VMS__CHUNK_ADDRESSES);
    vms__row_begin(encoder);
    vms__row_text(encoder, module->path);
    vms__row_bytes(encoder, module->build_id, module->build_id_size);
    vms__row_end(encoder);
    vms__chunk_mark_head(encoder);
    for (size_t i = first; i < seen_address_count; i++)
        if (seen_addresses[i].module == module->number) {
            VMS__ROW(encoder, seen_addresses[i].fn, seen_addresses[i].address - module->bias);
            vms__chunk_split_if_large(encoder);
        }
    vms__chunk_end(encoder, false);
}

void vms__addresses_write(vms__encoder *encoder) {
    uint8_t is_written[VMS__MOST_MODULES / 8 + 1] = {0};
    uint32_t dropped_chunks = encoder->dropped_chunks;
    vms__registry_lock();
    for (size_t i = written_addresses; i < seen_address_count; i++) {
        uint16_t module = seen_addresses[i].module;
        if (!(is_written[module / 8] >> module % 8 & 1))
            write_addresses_of(encoder, vms__module_numbered(module), i);
        is_written[module / 8] |= (uint8_t)(1 << module % 8);
    }
    if (encoder->dropped_chunks == dropped_chunks)
        written_addresses = seen_address_count;
    vms__registry_unlock();
}
