#include "read/machine_names.h"

#include "read/limits.h"

typedef struct named_address {
    uint64_t address;
    uint32_t binary;
    vms__span frames;
} named_address;

uint32_t machine_names_binary(machine_names *names, vms__span head) {
    vms__span path = vms__take_span(&head), id = vms__take_span(&head);
    vms__span key = id.at == id.end ? path : id;
    g_autoptr(GBytes) bytes = g_bytes_new_static(key.at, (size_t)(key.end - key.at));
    uint32_t number = GPOINTER_TO_UINT(g_hash_table_lookup(names->binaries, bytes));
    if (number)
        return number;
    number = g_hash_table_size(names->binaries) + 1;
    g_hash_table_insert(names->binaries, g_steal_pointer(&bytes), GUINT_TO_POINTER(number));
    return number;
}

const vms__span *machine_names_find(const machine_names *names, uint32_t binary, uint64_t address) {
    const named_address *found =
        rows_find(&names->rows, &(named_address){.address = address, .binary = binary});
    return found ? &found->frames : NULL;
}

void machine_names_add(machine_names *names, uint32_t binary, uint64_t address, vms__span frames) {
    rows_put(&names->rows, &(named_address){address, binary, frames});
}

static void read_symbols(machine_names *names, stream_index *index, vms__span payload) {
    uint32_t binary = machine_names_binary(names, vms__take_span(&payload));
    for (vms__span row; limits_fit(index) && vms__take_row(&payload, &row);) {
        uint64_t address = vms__take_number(&row);
        machine_names_add(names, binary, address, row);
    }
}

machine_names machine_names_read(stream_index *index) {
    machine_names names = {
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL),
        KEYED_ROWS(named_address, binary, &index->spent)};
    ROWS_EACH(const file_stream, stream, &index->streams)
    ROWS_EACH(const vms__chunk, chunk, &stream->chunks)
    if (chunk->header.type == VMS__CHUNK_SYMBOLS)
        read_symbols(&names, index, chunk->payload);
    return names;
}

void machine_names_clear(machine_names *names) {
    g_clear_pointer(&names->binaries, g_hash_table_unref);
    rows_clear(&names->rows);
}
