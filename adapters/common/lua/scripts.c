#include "scripts.h"

#include "../hashes.h"
#include "outline.h"
#include "search.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SOURCE_BYTES = 64 << 20,
    MAX_OUTLINES = 4096,
    MAX_OUTLINED_TEXTS = 128, /* A text can be outlined again, whereas a file may have changed. */
    MAX_SEARCHES = 4096,      /* Each walks every module, and generated code can be endless. */
    HASHED_BYTES = 1024,
    SHOWN_SOURCE = 40
};

uintptr_t vml_source_key(const char *source, size_t length) {
    uint64_t hash = length > HASHED_BYTES ? (uintptr_t)source + length : length;
    return hash_add_bytes(hash, source, length < HASHED_BYTES ? length : HASHED_BYTES) | 1;
}

/* Reading a pipe or a terminal would take the program's input. */
static vml_outline outline_file(const char *path) {
    vml_outline outline = {0};
    struct stat info;
    if (stat(path, &info) != 0 || !S_ISREG(info.st_mode) || info.st_size > MAX_SOURCE_BYTES)
        return outline;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return outline;
    char *text = malloc((size_t)info.st_size + 1);
    ssize_t length = text ? pread(file, text, (size_t)info.st_size, 0) : -1;
    close(file);
    if (length > 0 && text[0] != LUA_SIGNATURE[0])
        outline = vml_outline_read(text, (size_t)length);
    free(text);
    return outline;
}

static vml_outline outline_source(const vml_scripts *scripts, const vml_script *script) {
    if (script->source[0] == '=')
        return (vml_outline){0};
    if (script->source[0] != '@')
        return vml_outline_read(script->source, script->source_length);
    const char *path = script->source + 1;
    char moved[PATH_MAX];
    if (path[0] != '/' && scripts->directory && access(path, F_OK) != 0 &&
        snprintf(moved, sizeof moved, "%s/%s", scripts->directory, path) < (int)sizeof moved)
        path = moved;
    return outline_file(path);
}

static void free_outline(uint64_t value) {
    vml_outline *outline = (vml_outline *)(uintptr_t)value;
    if (outline)
        vml_outline_free(outline);
    free(outline);
}

static bool drop_outline(void *context, vms_map_entry *entry) {
    (void)context;
    free_outline(entry->value);
    return false;
}

/* The subkey of its outline. */
static bool is_text(const vml_script *script) { return script->source[0] != '@'; }

static bool drop_outline_of_text(void *context, vms_map_entry *entry) {
    return !entry->subkey || drop_outline(context, entry);
}

static const vml_outline *outline_of(vml_scripts *scripts, const vml_script *script) {
    uintptr_t key = vml_source_key(script->source, script->source_length);
    vml_outline *outline =
        (vml_outline *)(uintptr_t)vms_map_get(&scripts->outlines, key, is_text(script));
    if (outline)
        return outline;
    if (is_text(script) && ++scripts->outlined_texts > MAX_OUTLINED_TEXTS) {
        vms_map_visit(&scripts->outlines, drop_outline_of_text, NULL);
        scripts->outlined_texts = 1;
    }
    if (scripts->outlines.count >= MAX_OUTLINES)
        vms_map_visit(&scripts->outlines, drop_outline, NULL);
    outline = malloc(sizeof *outline);
    if (!outline || !vms_map_put(&scripts->outlines, key, is_text(script), (uintptr_t)outline)) {
        free(outline);
        return NULL;
    }
    *outline = outline_source(scripts, script);
    return outline;
}

/* The index of the first definition on `line` or after it. */
static size_t first_from(const vml_outline *outline, int line) {
    size_t low = 0, high = outline->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (outline->definitions[middle].line < line)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static bool fits(const vml_definition *definition, const vml_script *script) {
    return definition->line == script->line &&
           (!script->last_line || definition->last_line == script->last_line);
}

static bool ends_with_name(const char *full, const char *name) {
    if (!full || !name || strlen(name) > strlen(full))
        return false;
    const char *tail = full + strlen(full) - strlen(name);
    return strcmp(tail, name) == 0 && (tail == full || tail[-1] == '.' || tail[-1] == ':');
}

/* Lua finds this by reading the caller's code from its start, so it is asked only when needed. */
static const char *call_site_name(lua_State *L, lua_Debug *frame) {
    bool named = L && lua_getinfo(L, "n", frame) && frame->name && !strchr("?(", frame->name[0]);
    return named ? frame->name : NULL;
}

static const vml_definition *find_twin(const vml_outline *outline, const vml_script *script) {
    size_t first = first_from(outline, script->line), end = first_from(outline, script->line + 1);
    const vml_definition *found = NULL;
    for (size_t n = 0, after = 0; n < script->twin; n++, after = found->closing) {
        found = NULL;
        for (const vml_definition *each = outline->definitions + first;
             each < outline->definitions + end; each++)
            if (fits(each, script) && each->closing > after &&
                (!found || each->closing < found->closing))
                found = each;
        if (!found)
            return NULL;
    }
    return found && found->parameters == script->parameters ? found : NULL;
}

/* Several functions may start on one line. Without an ordinal, the likeliest is taken. */
static const vml_definition *find_definition(const vml_outline *outline, const vml_script *script,
                                             lua_State *L, lua_Debug *frame) {
    if (!outline || !outline->definitions)
        return NULL;
    if (script->ordinal && script->ordinal <= outline->count &&
        fits(&outline->definitions[script->ordinal - 1], script))
        return &outline->definitions[script->ordinal - 1];
    const vml_definition *best = find_twin(outline, script);
    if (best)
        return best;
    int best_score = -1;
    size_t first = first_from(outline, script->line), end = first_from(outline, script->line + 1);
    const char *called_as = end - first > 1 ? call_site_name(L, frame) : NULL;
    for (size_t i = first; i < end; i++) {
        const vml_definition *definition = &outline->definitions[i];
        int score = 2 * (definition->parameters == script->parameters) +
                    ends_with_name(definition->name, called_as);
        if (fits(definition, script) && score > best_score) {
            best = definition;
            best_score = score;
        }
    }
    return best;
}

static void name_definition(const vml_outline *outline, const vml_definition *definition,
                            char name[VML_NAME_SIZE]) {
    size_t place = (size_t)(definition - outline->definitions) + 1;
    place -= first_from(outline, definition->line);
    if (definition->name)
        snprintf(name, VML_NAME_SIZE, "%s", definition->name);
    else if (place > 1)
        snprintf(name, VML_NAME_SIZE, "(anonymous %zu)", place);
}

static void name_from_state(vml_scripts *scripts, lua_State *L, lua_Debug *frame,
                            char name[VML_NAME_SIZE]) {
    if (!lua_checkstack(L, 1))
        return;
    lua_getinfo(L, "f", frame);
    bool found = scripts->searches < MAX_SEARCHES && vml_find_export(L, -1, name);
    scripts->searches += scripts->searches < MAX_SEARCHES;
    const char *called_as = found ? NULL : call_site_name(L, frame);
    if (called_as)
        snprintf(name, VML_NAME_SIZE, "%s", called_as);
    else if (!found)
        vml_find_variable(L, -1, 0, name);
    lua_pop(L, 1);
}

static void name_function(vml_scripts *scripts, const vml_script *script, lua_State *L,
                          lua_Debug *frame, char name[VML_NAME_SIZE]) {
    const vml_outline *outline = outline_of(scripts, script);
    const vml_definition *definition = find_definition(outline, script, L, frame);
    if (definition)
        name_definition(outline, definition, name);
    else if (L)
        name_from_state(scripts, L, frame, name);
}

/* Source that is not a file is shown as Lua's own messages show it. */
static const char *file_of(const vml_script *script, char shown[VML_NAME_SIZE]) {
    const char *source = script->source;
    if (source[0] == '@' || source[0] == '=')
        return source + 1;
    size_t length = 0;
    while (length < SHOWN_SOURCE && source[length] && !strchr("\r\n", source[length]))
        length++;
    snprintf(shown, VML_NAME_SIZE, "[string \"%.*s%s\"]", (int)length, source,
             source[length] ? "..." : "");
    return shown;
}

bool vml_script_has_source(vml_scripts *scripts, const vml_script *script) {
    return script->line == 0 || find_definition(outline_of(scripts, script), script, NULL, NULL);
}

void vml_scripts_forget(vml_scripts *scripts, const vml_script *script) {
    uintptr_t key = vml_source_key(script->source, script->source_length);
    free_outline(vms_map_remove(&scripts->outlines, key, is_text(script)));
}

vms_fn vml_script_fn(vml_scripts *scripts, const vml_script *script, lua_State *L,
                     lua_Debug *frame) {
    int saved_errno = errno;
    char name[VML_NAME_SIZE] = "", shown[VML_NAME_SIZE];
    if (script->line == 0) {
        /* The source has been loaded again, and may have changed. */
        vml_scripts_forget(scripts, script);
        strcpy(name, "(main chunk)");
    } else {
        name_function(scripts, script, L, frame, name);
    }
    errno = saved_errno;
    return vms_fn_lease(script->lessee, name[0] ? name : "(anonymous)", file_of(script, shown),
                        (uint32_t)script->line);
}

void vml_scripts_open(vml_scripts *scripts) {
    *scripts = (vml_scripts){.directory = getcwd(NULL, 0)};
}

void vml_scripts_close(vml_scripts *scripts) {
    vms_map_visit(&scripts->outlines, drop_outline, NULL);
    vms_map_clear(&scripts->outlines);
    free(scripts->directory);
    *scripts = (vml_scripts){0};
}
