#include "record/names/names.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <vmscope/leases.h>
#include <vmscope/map.h>
#include <vmscope/walks.h>

#include "base/shared.h"
#include "base/support.h"
#include "format/packed_rows.h"
#include "format/tiers.h"
#include "os/errno_guard.h"
#include "os/loaded_objects.h"
#include "record/names/registry.h"
#include "record/names/sources.h"
#include "record/names/texts.h"

enum { SHARED_REVISIONS = 4096, MOST_REGIONS = 10000 };

/* A leased id goes from held to lapsed, at the next rotation to free, and then back to held. */
typedef enum name_state { NAME_HELD, NAME_LAPSED, NAME_FREE } name_state;

typedef struct name_entry {
    vms_fn_info info; /* A label uses the name alone. */
    /* The texts by which a function is found, which it keeps when it is renamed; or NULL. */
    const char *first_name, *first_file;
    bool written;
    bool is_put_off;    /* It counts as written, until vms__names_use. */
    uint8_t terms_left; /* Of a lease. 0 for an id that lasts. */
    uint8_t state;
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
    size_t free_count;
    size_t first_free; /* No entry before this one is free. */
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

static bool leases_may_lapse;
static const vms_lessee *first_lessee; /* Of this recording, if its leases may lapse. */

static uint32_t find_builtin(const name_table *table, const char *name) {
    for (uint32_t id = 1; id < table->builtin_count; id++)
        if (strcmp(table->builtins[id], name) == 0)
            return id;
    return 0;
}

static name_entry *find_entry(const name_table *table, uint32_t id) {
    size_t index = (size_t)id - table->builtin_count;
    bool exists = index < table->count && table->entries[index].state == NAME_HELD;
    return exists ? &table->entries[index] : NULL;
}

static bool has_room_for_name(const name_table *table) {
    return table->free_count || (table->builtin_count + table->count < VMS__MAX_NAMES &&
                                 (!table->limit || table->count < table->limit));
}

void vms__names_limit(uint64_t max_nodes) {
    vms__registry_lock();
    renames_left = max_nodes + VMS__SPARE_NAMES;
    regions_left = MOST_REGIONS;
    function_names.limit = function_names.count + renames_left;
    label_names.limit = label_names.count + renames_left;
    vms__registry_unlock();
}

static uint32_t reuse_entry(name_table *table, vms_fn_info info) {
    while (table->entries[table->first_free].state != NAME_FREE)
        table->first_free++;
    table->entries[table->first_free] = (name_entry){.info = info};
    table->first_unwritten = vms__min(table->first_unwritten, table->first_free);
    table->free_count--;
    return (uint32_t)(table->builtin_count + table->first_free);
}

static uint32_t add_entry(name_table *table, vms_fn_info info) {
    if (table->free_count)
        return reuse_entry(table, info);
    size_t id = table->builtin_count + table->count;
    if (!has_room_for_name(table) ||
        !VMS__RESERVE(table->entries, table->capacity, table->count + 1))
        return 0;
    table->entries[table->count++] = (name_entry){.info = info};
    return (uint32_t)id;
}

static const vms__text *get_text(const char *given, bool may_add, bool is_leased) {
    return (is_leased ? vms__text_lease : vms__text_get)(given ? given : "", may_add);
}

static void describe_entry(name_table *table, uint32_t id, const char *name, const char *file,
                           uint32_t line) {
    vms__registry_lock();
    name_entry *entry = find_entry(table, id);
    bool is_leased = entry && entry->terms_left;
    bool may_add = is_leased || (entry && !entry->info.name);
    const vms__text *name_text = get_text(name, may_add, is_leased);
    const vms__text *file_text = get_text(file, may_add, is_leased);
    if (entry && !may_add && !(name_text && file_text) && renames_left) {
        renames_left--;
        name_text = get_text(name, true, false);
        file_text = get_text(file, true, false);
    }
    if (entry && name_text && file_text) {
        entry->info =
            (vms_fn_info){name_text->bytes, file ? file_text->bytes : NULL, line, entry->info.kind};
        entry->written = entry->is_put_off = false;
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

static void renew_entry(name_entry *entry) {
    if (entry && entry->terms_left)
        entry->terms_left = VMS__LEASE_TERMS;
}

/* Its texts are renewed for as long as it is held, so they last too. */
static void keep_entry(name_entry *entry) {
    if (entry)
        entry->terms_left = 0;
}

/* 0 for one that is new and may not be added. */
static vms_fn find_function(vms_fn_info wanted, bool may_add, bool is_leased) {
    may_add = may_add && has_room_for_name(&function_names);
    const vms__text *name = get_text(wanted.name, may_add, is_leased);
    const vms__text *file = get_text(wanted.file, may_add, is_leased);
    if (!name || !file)
        return 0;
    uintptr_t key = (uintptr_t)name->number << 2 | (wanted.kind & 3);
    uintptr_t subkey = (uintptr_t)file->number << 32 | wanted.line;
    vms_fn fn = (vms_fn)vms_map_get(&functions_by_description, key, subkey);
    vms_fn_info info = {name->bytes, wanted.file ? file->bytes : NULL, wanted.line, wanted.kind};
    if (!fn && may_add && (fn = add_entry(&function_names, info))) {
        name_entry *added = find_entry(&function_names, fn);
        added->first_name = name->bytes;
        added->first_file = file->bytes;
        added->terms_left = VMS__LEASE_TERMS;
        /* Without the map entry the id still works, and the reader joins it with its twin. */
        vms_map_put(&functions_by_description, key, subkey, fn);
    }
    (is_leased ? renew_entry : keep_entry)(find_entry(&function_names, fn));
    return fn;
}

/* A program that names its regions by raw path or by id would make new ones for ever. */
static vms_fn find_region(vms_fn_info wanted) {
    size_t count_before = function_names.count - function_names.free_count;
    vms_fn fn = find_function(wanted, regions_left > 0, false);
    regions_left -= function_names.count - function_names.free_count != count_before;
    if (fn || regions_left)
        return fn;
    pooled_regions++;
    wanted = (vms_fn_info){.name = "(other regions)", .kind = VMS_KIND_REGION};
    return find_function(wanted, true, false);
}

vms_fn vms_fn_intern(vms_kind kind, const char *name, const char *file, uint32_t line) {
    vms_fn_info wanted = {name ? name : "", file, line, kind};
    vms_fn fn =
        kind == VMS_KIND_PHASE && !file && !line ? find_builtin(&function_names, wanted.name) : 0;
    if (fn)
        return fn;
    vms__registry_lock();
    fn = kind == VMS_KIND_REGION ? find_region(wanted) : find_function(wanted, true, false);
    return unlock_with(fn, VMS_FN_UNKNOWN);
}

vms_fn vms_fn_lease(const vms_lessee *lessee, const char *name, const char *file, uint32_t line) {
    vms__registry_lock();
    if (leases_may_lapse && !first_lessee)
        first_lessee = lessee;
    vms_fn_info wanted = {name, file, line, VMS_KIND_SCRIPT};
    return unlock_with(find_function(wanted, true, lessee && lessee == first_lessee),
                       VMS_FN_UNKNOWN);
}

void vms_fn_renew(vms_fn fn) {
    vms__registry_lock();
    renew_entry(find_entry(&function_names, fn));
    vms__registry_unlock();
}

void vms_fn_keep(vms_fn fn) {
    vms__registry_lock();
    keep_entry(find_entry(&function_names, fn));
    vms__registry_unlock();
}

void vms__leases_begin(bool may_lapse) {
    vms__registry_lock();
    for (size_t i = 0; first_lessee && i < function_names.count; i++)
        keep_entry(&function_names.entries[i]);
    first_lessee = NULL;
    leases_may_lapse = may_lapse;
    vms__registry_unlock();
}

bool vms__leases_ask_for_renewal(void) {
    vms__registry_lock();
    const vms_lessee *lessee = first_lessee;
    vms__registry_unlock();
    if (lessee)
        lessee->renew_all(lessee->context);
    return lessee;
}

static bool is_still_held(void *unused, vms_map_entry *described) {
    (void)unused;
    return find_entry(&function_names, (vms_fn)described->value);
}

void vms__leases_end_term(void (*on_lapse)(void *context, vms_fn fn), void *context) {
    vms__registry_lock();
    for (size_t i = 0; i < function_names.count; i++) {
        name_entry *entry = &function_names.entries[i];
        if (entry->state == NAME_LAPSED) {
            entry->state = NAME_FREE;
            function_names.free_count++;
        } else if (entry->terms_left && !--entry->terms_left) {
            *entry = (name_entry){.state = NAME_LAPSED};
            on_lapse(context, (vms_fn)(function_names.builtin_count + i));
        }
        const char *texts[] = {entry->info.name, entry->info.file, entry->first_name,
                               entry->first_file};
        for (size_t j = 0; j < sizeof texts / sizeof *texts; j++)
            vms__text_renew(texts[j]);
    }
    function_names.first_free = 0;
    vms_map_visit(&functions_by_description, is_still_held, NULL);
    vms__sources_drop_lapsing();
    vms__texts_end_term();
    vms__registry_unlock();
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
    renew_entry(entry);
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

static void write_name_table(vms__encoder *encoder, vms__chunk_type type, name_table *table,
                             bool may_pack) {
    enum { TEXTS_OF_FUNCTION = 3 << 3, TEXTS_OF_LABEL = 1 << 1 };
    size_t first = table->first_unwritten;
    uint32_t dropped_chunks = encoder->dropped_chunks;
    vms__chunk_begin(encoder, type);
    for (uint32_t id = 1; id < table->builtin_count && !table->builtins_written; id++)
        write_name(encoder, id, &(vms_fn_info){table->builtins[id], NULL, 0, VMS_KIND_PHASE});
    table->builtins_written = true;
    for (; table->first_unwritten < table->count; table->first_unwritten++) {
        name_entry *entry = &table->entries[table->first_unwritten];
        if (!entry->written && entry->state == NAME_HELD)
            write_name(encoder, table->builtin_count + table->first_unwritten, &entry->info);
        entry->written = true;
    }
    if (may_pack)
        vms__chunk_end_packed(encoder, table == &label_names ? TEXTS_OF_LABEL : TEXTS_OF_FUNCTION);
    else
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

void vms__names_write(vms__encoder *encoder, bool may_pack) {
    vms__registry_lock();
    write_name_table(encoder, VMS__CHUNK_FUNCTIONS, &function_names, may_pack);
    write_name_table(encoder, VMS__CHUNK_LABELS, &label_names, may_pack);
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
