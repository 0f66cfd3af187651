/* What a stream's ids stand for, and its other texts. */
#include <string.h>

#include "base/sha256.h"
#include "format/tiers.h"
#include "read/process.h"

/* Only the last definition holds, and most are never used, so a row is decoded on first use. */
typedef struct definition {
    uint64_t id;
    uint32_t type;
    /* For a function, its id in the draft. For an observation, its `namesake`. MODEL_NONE until it
     * is decoded. */
    uint32_t number;
    const char *text;
    vms__span row;
} definition;

void names_begin(process_reader *reader) {
    uint64_t *spent = &reader->draft->index->spent;
    reader->definitions = KEYED_ROWS(definition, type, spent);
    reader->namesakes = KEYED_ROWS(draft_seen, namesake, spent);
    reader->machine_codes = KEYED_ROWS(machine_code, fn, spent);
    reader->machine_lines = ROWS(machine_line, spent);
    reader->libraries = g_hash_table_new(g_str_hash, g_str_equal);
}

void names_end(process_reader *reader) {
    g_clear_pointer(&reader->known_functions, g_free);
    rows_clear(&reader->definitions);
    rows_clear(&reader->namesakes);
    rows_clear(&reader->machine_codes);
    rows_clear(&reader->machine_lines);
    g_hash_table_unref(reader->libraries);
}

void read_definitions(process_reader *reader, vms__chunk_type type, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        definition key = {.id = vms__take_number(&row), .type = type, .number = MODEL_NONE};
        definition *entry = rows_add(&reader->definitions, &key);
        entry->row = row;
    }
}

static definition *find(const process_reader *reader, vms__chunk_type type, uint64_t id) {
    return rows_find(&reader->definitions, &(definition){.id = id, .type = type});
}

static const char *absolute_path(const process_reader *reader, const char *file) {
    const char *directory = reader->process->directory;
    if (!g_path_is_absolute(file) && !g_path_is_absolute(directory))
        return NULL;
    g_autofree char *path =
        g_canonicalize_filename(file, g_path_is_absolute(file) ? "/" : directory);
    /* Paths count against the cap on memory, because a small file could repeat one long directory
     * in any number of them. */
    reader->draft->index->spent += strlen(path) / MEMORY_PER_RECORD_BYTE;
    return draft_intern(reader->draft, path);
}

static bool is_in_library(const process_reader *reader, const char *path) {
    if (!path || !g_hash_table_size(reader->libraries))
        return false;
    g_autofree char *folder = g_strdup(path);
    for (char *slash; (slash = strrchr(folder, '/'));) {
        *slash = '\0';
        if (g_hash_table_contains(reader->libraries, folder))
            return true;
    }
    return false;
}

void read_meta(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        model_meta meta = {.key = take_name(reader, &row), .process = reader->id};
        meta.value = draft_text(reader->draft, vms__take_span(&row), LIMIT_TEXT_BYTES);
        if (!leg_repeats(reader, meta.key, meta.value))
            rows_put(&reader->draft->meta, &meta);
        bool names_library = strcmp(meta.key, "library") == 0 && *meta.value;
        const char *folder = names_library ? absolute_path(reader, meta.value) : NULL;
        if (folder)
            g_hash_table_add(reader->libraries, (void *)folder);
    }
}

void read_sources(process_reader *reader, vms__span payload) {
    model *profile = reader->draft->profile;
    if (!profile->digests)
        profile->digests = g_hash_table_new(g_str_hash, g_str_equal);
    for (vms__span row; next_row(reader, &payload, &row);) {
        const char *path = absolute_path(reader, take_name(reader, &row));
        vms__span bytes = vms__take_span(&row);
        char digest[2 * VMS__SHA256_SIZE + 1] = "";
        for (size_t i = 0; bytes.end - bytes.at == VMS__SHA256_SIZE && i < VMS__SHA256_SIZE; i++)
            g_snprintf(digest + 2 * i, 3, "%02x", bytes.at[i]);
        const char *known = path ? g_hash_table_lookup(profile->digests, path) : NULL;
        bool disagrees = known && strcmp(known, digest) != 0;
        if (path)
            g_hash_table_insert(profile->digests, (void *)path,
                                (void *)draft_intern(reader->draft, disagrees ? "" : digest));
    }
}

void read_notes(process_reader *reader, vms__span payload) {
    for (vms__span row; next_row(reader, &payload, &row);) {
        model_note note = {.topic = take_small(&row), .process = reader->id};
        note.is_error = vms__take_number(&row) != 0;
        note.text = draft_text(reader->draft, vms__take_span(&row), LIMIT_TEXT_BYTES);
        if (!leg_repeats(reader, NULL, note.text))
            rows_put(&reader->draft->notes, &note);
    }
}

/* A name for something that has none. It holds the id, so that two such things stay apart. */
static const char *unnamed(const process_reader *reader, uint64_t id) {
    g_autofree char *name = g_strdup_printf("(unnamed %" G_GUINT64_FORMAT ")", id);
    return draft_intern(reader->draft, name);
}

static uint32_t decode_function(process_reader *reader, uint64_t id, vms__span row) {
    uint64_t kind = vms__take_number(&row);
    draft_function function = {.kind = kind <= VMS_KIND_REGION ? (vms_kind)kind : VMS_KIND_SCRIPT};
    function.line = take_small(&row);
    function.name = take_name(reader, &row);
    const char *file = take_name(reader, &row);
    if (*file)
        function.file = file;
    if (!*function.name)
        function.name = *file ? draft_intern(reader->draft, "(unnamed)") : unnamed(reader, id);

    uint32_t known = reader->draft->functions.count;
    uint32_t number = draft_function_id(reader->draft, function);
    /* Only the root of a tree may be (thread). */
    if (number == MODEL_FN_THREAD)
        return draft_phase_id(reader->draft, "(unknown)");
    if (number == known) {
        draft_function *added = draft_function_at(reader->draft, number);
        added->path = *file ? absolute_path(reader, file) : NULL;
        added->is_from_string = !g_strcmp0(file, model_runtime(reader->process)->string_file);
        added->library = added->kind == VMS_KIND_NATIVE || added->is_from_string ||
                         is_in_library(reader, added->path) ||
                         runtime_is_library_path(reader->process->family, file);
        added->is_machine =
            added->kind == VMS_KIND_PHASE &&
            (!strcmp(added->name, VMS__UNWIND_FAILED) || !strcmp(added->name, VMS__GENERATED_CODE));
        model_function described = draft_describe_function(reader->draft, number);
        added->loads_code = reader->draft->loads_code && reader->draft->loads_code(&described);
        reader->draft->has_loaders |= added->loads_code;
    }
    return number;
}

static uint32_t look_up_function(process_reader *reader, uint64_t fn) {
    const machine_code *code = machine_code_of(reader, fn);
    if (code && code->count)
        return machine_line_of(reader, code, code->count - 1)->function;
    definition *entry = find(reader, VMS__CHUNK_FUNCTIONS, fn);
    if (!entry)
        return fn == VMS_FN_PROFILER ? MODEL_FN_PROFILER : draft_phase_id(reader->draft, LOST_NAME);
    if (entry->number == MODEL_NONE)
        entry->number = decode_function(reader, fn, entry->row);
    draft_function_at(reader->draft, entry->number)->is_machine |= code != NULL;
    return entry->number;
}

uint32_t function_of(process_reader *reader, uint64_t fn) {
    if (!reader->known_functions) {
        reader->known_function_limit = 2 * reader->definitions.count;
        reader->known_functions = g_new0(uint32_t, reader->known_function_limit);
    }
    if (fn >= reader->known_function_limit)
        return look_up_function(reader, fn);
    if (!reader->known_functions[fn])
        reader->known_functions[fn] = look_up_function(reader, fn) + 1;
    return reader->known_functions[fn] - 1;
}

static const char *text_of(process_reader *reader, vms__chunk_type type, uint64_t id) {
    definition *entry = find(reader, type, id);
    if (!entry)
        return draft_intern(reader->draft, LOST_NAME);
    if (!entry->text) {
        const char *text = take_name(reader, &entry->row);
        entry->text = *text ? text : unnamed(reader, id);
    }
    return entry->text;
}

const char *label_of(process_reader *reader, uint64_t label) {
    return label ? text_of(reader, VMS__CHUNK_LABELS, label) : NULL;
}

const char *type_of(process_reader *reader, uint64_t label) {
    return label ? label_of(reader, label) : draft_intern(reader->draft, "(unknown)");
}

/* `rest` is what follows the name in its row. */
static void describe_tier(process_reader *reader, uint64_t id, const char *name, vms__span rest) {
    uint64_t traits = take_optional(&rest);
    if (traits == MODEL_UNKNOWN)
        traits = vms__default_traits(id);
    model_execution execution = id == VMS_TIER_NATIVE            ? EXECUTION_NATIVE
                                : id == VMS_TIER_UNKNOWN         ? EXECUTION_UNKNOWN
                                : traits & VMS_TRAIT_COMPILED    ? EXECUTION_COMPILED
                                : traits & VMS_TRAIT_SPECIALISED ? EXECUTION_SPECIALISED
                                                                 : EXECUTION_INTERPRETED;
    rows_put(&reader->draft->tiers,
             &(draft_tier){name, execution, (traits & VMS_TRAIT_INLINED) != 0});
}

const char *tier_of(process_reader *reader, uint64_t tier) {
    if (!(reader->process->host_flags & VMS_HOST_TIERS))
        return NULL;
    definition *entry = find(reader, VMS__CHUNK_TIERS, tier);
    if (entry && entry->text)
        return entry->text;
    const char *name = text_of(reader, VMS__CHUNK_TIERS, tier);
    if (entry)
        describe_tier(reader, tier, name, entry->row);
    return name;
}

draft_seen observation_of(process_reader *reader, uint64_t observation) {
    definition *entry = find(reader, VMS__CHUNK_OBSERVATIONS, observation);
    draft_seen seen = {.target = MODEL_NONE};
    if (!entry) {
        seen.name = draft_intern(reader->draft, LOST_NAME);
        seen.namesake = (uint32_t)observation;
        return seen;
    }
    vms__span row = entry->row;
    seen.name = type_of(reader, vms__take_number(&row));
    seen.shape = take_small(&row);
    seen.flags = take_small(&row);
    if (entry->number == MODEL_NONE) {
        draft_seen *alike = rows_add(&reader->namesakes, &seen);
        entry->number = (uint32_t)alike->count++;
    }
    seen.namesake = entry->number;
    return seen;
}
