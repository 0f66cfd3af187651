#include "names.h"

#include <stdlib.h>
#include <string.h>

#include "../outline.h"
#include "exports.h"

enum { LONGEST_SOURCE = 16 << 20, SHOWN_SOURCE = 40, SHA_DIGITS = 40, BYTECODE_MARK = 0x1b };

typedef struct chunk {
    uintptr_t source;
    const char *file;
    vml_outline outline;
} chunk;

static vmd_list chunks;

static vml_outline outline_text(const char *text, size_t size) {
    return text && size && *text != BYTECODE_MARK ? vml_outline_read(text, size) : (vml_outline){0};
}

/* A source is "@path", "=name", or else the text itself, which is shown as Lua's messages show it.
 */
static chunk read_chunk(const script_function *function) {
    chunk read = {function->source, vmd_text(function->source, function->source_length), {0}};
    const char *start = read.file;
    size_t size = 0;
    if (start && (*start == '@' || *start == '=')) {
        read.file = vmd->keep(vmd, start + 1);
        const char *text = *start == '@' ? vmd->file(vmd, read.file, &size) : NULL;
        read.outline = outline_text(text, size);
    } else if (start) {
        size = strcspn(start, "\r\n");
        size = size < SHOWN_SOURCE ? size : SHOWN_SOURCE;
        read.file = vmd_format("[string \"%.*s%s\"]", (int)size, start, start[size] ? "..." : "");
        size = function->source_length;
        char *text = size <= LONGEST_SOURCE ? malloc(size + 1) : NULL;
        if (text && vmd_read(text, (const void *)function->source, size))
            read.outline = outline_text(text, size);
        free(text);
    }
    return read;
}

static const chunk *chunk_of(const script_function *function) {
    VMD_EACH(chunk, each, &chunks)
        if (each->source == function->source)
            return each;
    chunk *added = &VMD_ADD(&chunks, chunk);
    *added = read_chunk(function);
    return added;
}

/* The function's definition in its source. NULL if the source has changed, or has two that cannot
 * be told apart. */
static const vml_definition *definition_of(const vml_outline *outline,
                                           const script_function *function) {
    const vml_definition *found = NULL;
    for (size_t i = 0; i < outline->count; i++) {
        const vml_definition *each = &outline->definitions[i];
        if (each->line != function->first_line || each->last_line != function->last_line ||
            each->parameters != function->parameters)
            continue;
        if (found && (found->name || each->name))
            return NULL;
        found = each;
    }
    return found;
}

static const char *name_of(uintptr_t state, const chunk *in, const script_function *function) {
    const vml_definition *definition = definition_of(&in->outline, function);
    if (definition)
        return definition->name ? vmd->keep(vmd, definition->name) : "(anonymous)";
    const char *exported = exports_name_of(state, function->identity);
    if (exported && !strncmp(exported, "f_", 2) && strlen(exported + 2) == SHA_DIGITS)
        return vmd->keep(vmd, exported + 2);
    if (exported)
        return exported;
    return function->first_line ? vmd_format("(function at line %d)", function->first_line)
                                : "(main chunk)";
}

vmd_frame names_of_script(uintptr_t state, const script_function *function) {
    const chunk *in = chunk_of(function);
    return (vmd_frame){name_of(state, in, function), in->file, 0};
}

void names_close(void) {
    VMD_EACH(chunk, each, &chunks)
        vml_outline_free(&each->outline);
    free(chunks.items);
    chunks = (vmd_list){0};
}
