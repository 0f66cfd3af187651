#include "scopes.h"

#include "code_heap.h"
#include "safe_reader.h"

debug_info debug_info_of(uintptr_t blob) {
    bool is_split = layout.nmethod.is_split;
    uintptr_t fixed = is_split ? FIELD(uintptr_t, blob, layout.nmethod.immutable_data) : blob;
    uintptr_t changing = is_split ? FIELD(uintptr_t, blob, layout.nmethod.mutable_data) : blob;
    return (debug_info){fixed + FIELD(int32_t, blob, layout.nmethod.places),
                        fixed + FIELD(int32_t, blob, layout.nmethod.places_end),
                        is_split ? fixed + FIELD(int32_t, blob, layout.nmethod.scopes)
                                 : FIELD(uintptr_t, blob, layout.nmethod.scopes),
                        changing + FIELD(int32_t, blob, layout.nmethod.metadata)};
}

/* The offset of the scope for an instruction, or 0. A return address has a place of its own. An
 * interrupt comes just after the instruction that took the time, so it too belongs to the place
 * that ends there. */
static uint32_t scope_of_offset(safe_reader *reader, const debug_info *info, intptr_t offset) {
    size_t low = 0, high = (info->places_end - info->places) / sizeof(code_place);
    uint32_t scope = 0;
    while (low < high && !reader->has_failed) {
        size_t middle = low + (high - low) / 2;
        code_place place;
        safe_read_bytes(reader, &place, info->places + middle * sizeof place, sizeof place);
        if (place.offset < offset) {
            low = middle + 1;
        } else {
            high = middle;
            scope = (uint32_t)place.scope;
        }
    }
    return scope;
}

size_t scopes_at(uintptr_t blob, uint32_t compile_id, uintptr_t address,
                 code_scope scopes[static MOST_SCOPES]) {
    debug_info info = debug_info_of(blob);
    uintptr_t method = FIELD(uintptr_t, blob, layout.nmethod.method);
    safe_reader reader;
    safe_reader_reset(&reader);
    size_t count = 0;
    intptr_t offset = (intptr_t)(address - blob_address(blob, layout.blob.code));
    uint32_t scope = address ? scope_of_offset(&reader, &info, offset) : 0;
    for (; scope && count < MOST_SCOPES && !reader.has_failed; count++) {
        uintptr_t at = info.scopes + scope;
        scope = safe_read_packed(&reader, &at);
        scopes[count].method = safe_read_packed(&reader, &at);
        scopes[count].index = (int32_t)safe_read_packed(&reader, &at) - 1;
    }
    /* So far these are numbers in the table of metadata, from 1. */
    for (size_t i = 0; i + 1 < count; i++)
        scopes[i].method =
            safe_read_word(&reader, info.metadata + (scopes[i].method - 1) * sizeof blob);
    if (!count || scope || reader.has_failed) {
        scopes[0].index = -1;
        count = 1;
    }
    scopes[count - 1].method = method;
    return blob_is_method(blob) && blob_compile_id(blob) == compile_id ? count : 0;
}
