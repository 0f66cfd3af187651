#include "record/names/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <vmscope/map.h>
#include <vmscope/walks.h>

#include "base/shared.h"
#include "base/support.h"
#include "format/tiers.h"
#include "os/errno_guard.h"
#include "os/loaded_objects.h"
#include "record/names/registry.h"
#include "record/names/sources.h"
#include "record/names/texts.h"

enum { SHARED_REVISIONS = 4096, MOST_REGIONS = 10000 };

typedef struct name_entry {
    vms_fn_info info; /* A label uses the name alone. */
    bool written;
    bool is_put_off; /* It counts as written, until vms__names_use. */
} name_entry;

/* Ids below `builtin_count` are constants, so that they exist even when no memory does. */
typedef struct name_table {
    const char *const *builtins;
    uint32_t builtin_count;
    bool builtins_written;
    name_entry *entries;
    size_t count;
    size_t capacity;
    size_t first_unwritten;
    size_t limit; /* Of `count`, or 0 before the first recording. */
} name_table;

static const char *const builtin_functions[] = {
    NULL, "(profiler)", "(gc)", "(compile)", "(unknown)", "(truncated)", "(unsampled)"};
static const char *const builtin_labels[] = {
    NULL, "code", "strings", "bytes", "words", "mutable words", "mutable bytes", "(unknown)"};

/* All of this is under the registry lock. */
static name_table function_names = {.builtins = builtin_functions,
                                    .builtin_count = VMS_FN_UNSAMPLED + 1};
static name_table label_names = {.builtins = builtin_labels,
                                 .builtin_count = VMS_LABEL_UNKNOWN + 1};
static vms_map functions_by_description;
static const char *tier_names[VMS__MAX_TIERS] = {"interp",      "spec",   "spec-inlined", "jit",
                                                 "jit-inlined", "native", "unknown"};
static uint32_t own_tier_traits[VMS__MAX_TIERS]; /* Set before the id is given out. */
static uint32_t tiers_written;
static uint64_t lost_names;
static uint64_t pooled_regions;
static uint32_t regions_left = MOST_REGIONS;
static uint64_t renames_left = VMS__MAX_NAMES;     /* That may add a text, which is never freed. */
static uint32_t revisions_by_fn[SHARED_REVISIONS]; /* Also read without the lock. */

static uint32_t find_builtin(const name_table *table, const char *name) {
    for (uint32_t id = 1; id < table->builtin_count; id++)
        if (strcmp(table->builtins[id], name) == 0)
            return id;
    return 0;
}

static name_entry *find_entry(const name_table *table, uint32_t id) {
    size_t index = (size_t)id - table->builtin_count;
    return index < table->count ? &table->entries[index] : NULL;
}

static bool has_room_for_name(const name_table *table) {
    return table->builtin_count + table->count < VMS__MAX_NAMES &&
           (!table->limit || table->count < table->limit);
}

void vms__names_limit(uint64_t max_nodes) {
    vms__registry_lock();
    renames_left = max_nodes + VMS__SPARE_NAMES;
    regions_left = MOST_REGIONS;
    function_names.limit = function_names.count + renames_left;
    label_names.limit = label_names.count + renames_left;
    vms__registry_unlock();
}

static uint32_t add_entry(name_table *table, vms_fn_info info) {
    size_t id = table->builtin_count + table->count;
    if (!has_room_for_name(table) ||
        !VMS__RESERVE(table->entries, table->capacity, table->count + 1))
        return 0;
    table->entries[table->count++] = (name_entry){.info = info};
    return (uint32_t)id;
}

static void describe_entry(name_table *table, uint32_t id, const char *name, const char *file,
                           uint32_t line) {
    vms__registry_lock();
    name_entry *entry = find_entry(table, id);
    bool is_first = entry && !entry->info.name;
    const vms__text *name_text = vms__text_get(name ? name : "", is_first);
    const vms__text *file_text = vms__text_get(file ? file : "", is_first);
    if (entry && !is_first && !(name_text && file_text) && renames_left) {
        renames_left--;
        name_text = vms__text_get(name ? name : "", true);
        file_text = vms__text_get(file ? file : "", true);
    }
    if (entry && name_text && file_text) {
        *entry = (name_entry){
            .info = {name_text->bytes, file ? file_text->bytes : NULL, line, entry->info.kind}};
        table->first_unwritten = vms__min(table->first_unwritten, entry - table->entries);
        VMS__BUMP(revisions_by_fn[id % SHARED_REVISIONS], table == &function_names);
    } else if (entry) {
        lost_names++;
    }
    vms__registry_unlock();
}

static uint32_t unlock_with(uint32_t id, uint32_t fallback) {
    lost_names += !id;
    vms__registry_unlock();
    return id ? id : fallback;
}

/* 0 for one that is new and may not be added. */
static vms_fn find_function(vms_fn_info wanted, bool may_add) {
    may_add = may_add && has_room_for_name(&function_names);
    const vms__text *name = vms__text_get(wanted.name, may_add);
    const vms__text *file = vms__text_get(wanted.file ? wanted.file : "", may_add);
    if (!name || !file)
        return 0;
    uintptr_t key = (uintptr_t)name->number << 2 | (wanted.kind & 3);
    uintptr_t subkey = (uintptr_t)file->number << 32 | wanted.line;
    vms_fn fn = (vms_fn)vms_map_get(&functions_by_description, key, subkey);
    vms_fn_info info = {name->bytes, wanted.file ? file->bytes : NULL, wanted.line, wanted.kind};
    /* Without the map entry the id still works, and the reader joins it with its twin. */
    if (!fn && may_add && (fn = add_entry(&function_names, info)))
        vms_map_put(&functions_by_description, key, subkey, fn);
    return fn;
}

/* A program that names its regions by raw path or by id would make new ones for ever. */
static vms_fn find_region(vms_fn_info wanted) {
    size_t count_before = function_names.count;
    vms_fn fn = find_function(wanted, regions_left > 0);
    regions_left -= function_names.count != count_before;
    if (fn || regions_left)
        return fn;
    pooled_regions++;
    return find_function((vms_fn_info){.name = "(other regions)", .kind = VMS_KIND_REGION}, true);
}

vms_fn vms_fn_intern(vms_kind kind, const char *name, const char *file, uint32_t line) {
    vms_fn_info wanted = {name ? name : "", file, line, kind};
    vms_fn fn =
        kind == VMS_KIND_PHASE && !file && !line ? find_builtin(&function_names, wanted.name) : 0;
    if (fn)
        return fn;
    vms__registry_lock();
    fn = kind == VMS_KIND_REGION ? find_region(wanted) : find_function(wanted, true);
    return unlock_with(fn, VMS_FN_UNKNOWN);
}

bool vms_symbol_find(const void *address, vms_symbol *symbol) {
    VMS__KEEP_ERRNO;
    vms__registry_lock();
    bool found = vms__symbol_find((uintptr_t)address, symbol);
    vms__registry_unlock();
    return found;
}

vms_fn vms_fn_from_symbol(const void *address) {
    VMS__KEEP_ERRNO;
    vms_symbol symbol;
    bool is_in_library = vms_symbol_find(address, &symbol);
    if (!symbol.start)
        snprintf(symbol.name, sizeof symbol.name, "%s%s0x%" PRIxPTR, symbol.library,
                 is_in_library ? "+" : "", (uintptr_t)address - symbol.library_start);
    vms_fn fn = vms_fn_intern(VMS_KIND_NATIVE, symbol.name, NULL, 0);
    vms_fn_runs_at(fn, (uintptr_t)address);
    return fn;
}

vms_fn vms_fn_reserve(vms_kind kind) {
    vms__registry_lock();
    return unlock_with(add_entry(&function_names, (vms_fn_info){.kind = kind}), VMS_FN_UNKNOWN);
}

void vms_fn_describe(vms_fn fn, const char *name, const char *file, uint32_t line) {
    describe_entry(&function_names, fn, name, file, line);
}

vms_fn_info vms_fn_get(vms_fn fn) {
    if (fn && fn < function_names.builtin_count)
        return (vms_fn_info){.name = builtin_functions[fn], .kind = VMS_KIND_PHASE};
    vms__registry_lock();
    const name_entry *entry = find_entry(&function_names, fn);
    vms_fn_info info = entry ? entry->info : (vms_fn_info){0};
    vms__registry_unlock();
    return info;
}

vms_label vms_label_intern(const char *text) {
    vms__registry_lock();
    vms__text *interned = vms__text_get(text ? text : "", has_room_for_name(&label_names));
    if (interned && !interned->label)
        interned->label = find_builtin(&label_names, interned->bytes);
    if (interned && !interned->label)
        interned->label = add_entry(&label_names, (vms_fn_info){.name = interned->bytes});
    return unlock_with(interned ? interned->label : 0, VMS_LABEL_UNKNOWN);
}

vms_label vms_label_reserve(void) {
    vms__registry_lock();
    return unlock_with(add_entry(&label_names, (vms_fn_info){0}), VMS_LABEL_UNKNOWN);
}

void vms_label_describe(vms_label label, const char *text) {
    describe_entry(&label_names, label, text, NULL, 0);
}

vms_tier vms_tier_define(const char *name, uint32_t traits) {
    vms__registry_lock();
    const vms__text *text = vms__text_get(name ? name : "", true);
    vms_tier tier = text ? 0 : VMS__MAX_TIERS;
    while (tier < VMS__MAX_TIERS && tier_names[tier] && strcmp(tier_names[tier], text->bytes) != 0)
        tier++;
    if (tier == VMS__MAX_TIERS)
        return unlock_with(0, VMS_TIER_UNKNOWN);
    if (!tier_names[tier])
        VMS__POKE(own_tier_traits[tier], traits);
    tier_names[tier] = text->bytes;
    vms__registry_unlock();
    return tier;
}

vms_tier vms_tier_intern(const char *name) { return vms_tier_define(name, VMS_TRAIT_COMPILED); }

uint32_t vms__tier_traits(vms_tier tier) {
    return tier > VMS_TIER_UNKNOWN && tier < VMS__MAX_TIERS ? VMS__PEEK(own_tier_traits[tier])
                                                            : vms__default_traits(tier);
}

uint32_t vms__fn_revision(vms_fn fn) { return VMS__PEEK(revisions_by_fn[fn % SHARED_REVISIONS]); }

static void mark_unwritten(name_table *table, size_t first) {
    table->builtins_written = false;
    table->first_unwritten = first;
    for (size_t i = first; i < table->count; i++)
        table->entries[i].written = table->entries[i].is_put_off = false;
}

void vms__names_begin(void) {
    vms__registry_lock();
    mark_unwritten(&function_names, 0);
    mark_unwritten(&label_names, 0);
    tiers_written = 0;
    vms__sources_repeat();
    vms__registry_unlock();
}

void vms__names_begin_sparingly(void) {
    vms__registry_lock();
    for (size_t i = 0; i < function_names.count; i++)
        function_names.entries[i].written = function_names.entries[i].is_put_off = true;
    function_names.builtins_written = false;
    mark_unwritten(&label_names, 0);
    tiers_written = 0;
    vms__sources_put_off();
    vms__registry_unlock();
}

void vms__names_use(vms_fn fn) {
    vms__registry_lock();
    name_entry *entry = find_entry(&function_names, fn);
    if (entry && entry->is_put_off) {
        entry->written = entry->is_put_off = false;
        function_names.first_unwritten =
            vms__min(function_names.first_unwritten, entry - function_names.entries);
    }
    vms__registry_unlock();
}

static void write_name(vms__encoder *encoder, size_t id, const vms_fn_info *info) {
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, id);
    if (encoder->type == VMS__CHUNK_FUNCTIONS)
        VMS__NUMBERS(encoder, info->kind, info->line);
    vms__row_text(encoder, info->name);
    vms__row_text(encoder, info->file);
    if (info->file)
        vms__sources_note(info->file);
    vms__row_end(encoder);
    vms__chunk_split_if_large(encoder);
}

static void write_name_table(vms__encoder *encoder, vms__chunk_type type, name_table *table) {
    size_t first = table->first_unwritten;
    uint32_t dropped_chunks = encoder->dropped_chunks;
    vms__chunk_begin(encoder, type);
    for (uint32_t id = 1; id < table->builtin_count && !table->builtins_written; id++)
        write_name(encoder, id, &(vms_fn_info){table->builtins[id], NULL, 0, VMS_KIND_PHASE});
    table->builtins_written = true;
    for (; table->first_unwritten < table->count; table->first_unwritten++) {
        name_entry *entry = &table->entries[table->first_unwritten];
        if (!entry->written)
            write_name(encoder, table->builtin_count + table->first_unwritten, &entry->info);
        entry->written = true;
    }
    vms__chunk_end(encoder, false);
    if (encoder->dropped_chunks != dropped_chunks)
        mark_unwritten(table, first);
}

static void write_tier(vms__encoder *encoder, vms_tier tier) {
    vms__row_begin(encoder);
    VMS__NUMBERS(encoder, tier);
    vms__row_text(encoder, tier_names[tier]);
    VMS__NUMBERS(encoder, (uint64_t)vms__tier_traits(tier) + 1);
    vms__row_end(encoder);
}

void vms__names_write(vms__encoder *encoder) {
    vms__registry_lock();
    write_name_table(encoder, VMS__CHUNK_FUNCTIONS, &function_names);
    write_name_table(encoder, VMS__CHUNK_LABELS, &label_names);
    vms__chunk_begin(encoder, VMS__CHUNK_TIERS);
    for (; tiers_written < VMS__MAX_TIERS && tier_names[tiers_written]; tiers_written++)
        write_tier(encoder, tiers_written);
    vms__chunk_end(encoder, false);
    tiers_written = encoder->failed ? 0 : tiers_written;
    bool is_full =
        !has_room_for_name(&function_names) || !has_room_for_name(&label_names) || !renames_left;
    vms__encode_loss(encoder, lost_names,
                     is_full ? "names past the limit that max-nodes sets, shown as (unknown)"
                             : "names, for lack of memory or past the limit");
    vms__encode_loss(encoder, pooled_regions,
                     "names of regions past the first 10,000, pooled as (other regions)");
    lost_names = pooled_regions = 0;
    vms__registry_unlock();
}
