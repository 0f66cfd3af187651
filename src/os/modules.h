/* The program and libraries that are loaded. The dynamic linker's own functions take its locks, so
 * its list is read with safe reads instead. Signal handlers may use these. */
#ifndef VMSCOPE_OS_MODULES_H
#define VMSCOPE_OS_MODULES_H

#include <stdbool.h>
#include <stdint.h>

enum { VMS__MOST_MODULES = 4096, VMS__LONGEST_BUILD_ID = 32 };

/* It lasts as long as the process, also once it has been unloaded. */
typedef struct vms__module {
    uintptr_t start; /* Of its code. */
    uintptr_t end;
    uintptr_t bias;        /* An address in memory, less the same one in the file. */
    uintptr_t frame_index; /* Its .eh_frame_hdr, or 0. */
    const char *path;
    uint8_t build_id[VMS__LONGEST_BUILD_ID];
    uint8_t build_id_size;
    uint16_t number; /* From 1. */
} vms__module;

/* Notices what has been loaded and unloaded, unless that was done a moment ago. */
void vms__modules_refresh(void);

/* Call it on learning that a library has been loaded. */
void vms__modules_note_load(void);

/* Notices every library that vms__modules_note_load was called for, however lately the list was
 * read. It may wait a moment for another thread, so it alone is not for signal handlers. */
void vms__modules_catch_up(void);

/* NULL for generated code, and for anything else outside a module's code. */
const vms__module *vms__module_at(uintptr_t address);

/* NULL for 0. */
const vms__module *vms__module_numbered(uint16_t number);

/* Changes when a module has been unloaded. */
uint32_t vms__modules_generation(void);

static inline bool vms__module_holds(const vms__module *module, uintptr_t address) {
    return module && address >= module->start && address < module->end;
}

#endif
