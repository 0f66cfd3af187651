/* A stream has one function for each instruction of machine code that it saw. With the profile's
 * symbols, each becomes a line of a real function, and a line of each function that was inlined
 * there. */
#include "read/process.h"

enum { MOST_INLINED = 128 };

static uint32_t take_machine_function(process_reader *reader, vms__span *row, const char *library) {
    draft_function function = {.kind = VMS_KIND_NATIVE, .library = true, .line = take_small(row)};
    function.name = take_name(reader, row);
    function.file = take_name(reader, row);
    function.path = g_path_is_absolute(function.file) ? function.file : NULL;
    function.file = *function.file ? function.file : library;
    uint32_t id = draft_function_id(reader->draft, function);
    draft_function_at(reader->draft, id)->is_machine = true;
    return id;
}

static void add_machine_lines(process_reader *reader, machine_code *code, vms__span row,
                              const char *library) {
    code->first = reader->machine_lines.count;
    uint64_t count = vms__take_number(&row);
    for (; code->count < MIN(count, MOST_INLINED) && row.at < row.end; code->count++) {
        machine_line line = {.line = take_small(&row)};
        line.function = take_machine_function(reader, &row, library);
        rows_put(&reader->machine_lines, &line);
    }
}

void read_addresses(process_reader *reader, vms__span payload) {
    draft_profile *draft = reader->draft;
    vms__span head = vms__take_span(&payload);
    uint32_t binary = machine_names_binary(&draft->machine_names, head);
    g_autofree char *file_name = g_path_get_basename(take_name(reader, &head));
    const char *library = draft_intern(draft, file_name);
    for (vms__span row; next_row(reader, &payload, &row);) {
        machine_code code = {.fn = vms__take_number(&row)};
        const vms__span *frames =
            machine_names_find(&draft->machine_names, binary, vms__take_number(&row));
        if (frames)
            add_machine_lines(reader, &code, *frames, library);
        draft->profile->lacks_symbols |= !frames;
        rows_put(&reader->machine_codes, &code);
    }
}

const machine_code *machine_code_of(const process_reader *reader, uint64_t fn) {
    return reader->machine_codes.count ? rows_find(&reader->machine_codes, &fn) : NULL;
}
