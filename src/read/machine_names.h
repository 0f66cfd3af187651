/* The names of machine code that a profile holds, by binary and address. All streams share them. */
#ifndef VMSCOPE_READ_MACHINE_NAMES_H
#define VMSCOPE_READ_MACHINE_NAMES_H

#include "read/streams.h"

typedef struct machine_names {
    GHashTable *binaries; /* From a build id, or else a path, to a number. */
    row_set rows;
} machine_names;

/* The names point into the bytes of the index, which must outlast them. */
machine_names machine_names_read(stream_index *index);
void machine_names_clear(machine_names *names);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(machine_names, machine_names_clear)

/* A number for the binary in the head of an addresses or symbols chunk. */
uint32_t machine_names_binary(machine_names *names, vms__span head);

/* What follows the address in its row of a symbols chunk, or NULL. */
const vms__span *machine_names_find(const machine_names *names, uint32_t binary, uint64_t address);
void machine_names_add(machine_names *names, uint32_t binary, uint64_t address, vms__span frames);

#endif
