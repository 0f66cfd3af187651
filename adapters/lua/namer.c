#include "namer.h"

#include "regions.h"
#include "runtime.h"

#include <string.h>

/* The subkeys of vml_namer.known. An ordinal has the number of its load in the upper half. */
enum { ID, ORDINAL };

enum { MAX_NESTED_FUNCTIONS = 256, MAX_SOURCES = 4096 };

static uint64_t get(vml_namer *namer, const void *code, uintptr_t what) {
    pthread_mutex_lock(&namer->lock);
    uint64_t value = vms_map_get(&namer->known, (uintptr_t)code, what);
    pthread_mutex_unlock(&namer->lock);
    return value;
}

/* Gives the value that was there. */
static uint64_t put(vml_namer *namer, const void *code, uintptr_t what, uint64_t value) {
    pthread_mutex_lock(&namer->lock);
    uint64_t old = vms_map_get(&namer->known, (uintptr_t)code, what);
    vms_map_put(&namer->known, (uintptr_t)code, what, value);
    pthread_mutex_unlock(&namer->lock);
    return old;
}

void vml_namer_open(vml_namer *namer, const vms_lessee *lessee) {
    namer->lessee = lessee;
    pthread_mutex_init(&namer->lock, NULL);
    vml_scripts_open(&namer->scripts);
}

void vml_namer_close(vml_namer *namer) {
    vml_scripts_close(&namer->scripts);
    vms_map_clear(&namer->known);
    vms_map_clear(&namer->read_for);
    pthread_mutex_destroy(&namer->lock);
}

/* A prototype's line is set before the next is made. In 5.1 the block may have been anything. */
static void count_newest(vml_namer *namer) {
    const vm_proto *newest = namer->newest;
    namer->newest = NULL;
    if (!newest || newest->tag != VM_TAG_PROTO)
        return;
    namer->loads += newest->line == 0;
    namer->next_ordinal = newest->line == 0 ? 1 : namer->next_ordinal + 1;
}

void vml_namer_block_made(vml_namer *namer, const void *block) {
    count_newest(namer);
    namer->newest = block;
    put(namer, block, ORDINAL, (uint64_t)namer->loads << 32 | namer->next_ordinal);
}

void vml_namer_forget(vml_namer *namer, const void *block) {
    if (block == namer->newest)
        count_newest(namer);
    pthread_mutex_lock(&namer->lock);
    vms_map_remove(&namer->known, (uintptr_t)block, ID);
    vms_map_remove(&namer->known, (uintptr_t)block, ORDINAL);
    pthread_mutex_unlock(&namer->lock);
}

void vml_namer_number_chunk(vml_namer *namer, const vm_proto *chunk) {
    struct {
        const vm_proto *proto;
        int next;
    } path[MAX_NESTED_FUNCTIONS] = {{chunk, 0}};
    uint64_t ordinal = 0;
    for (int depth = 0; depth >= 0;) {
        if (path[depth].next == path[depth].proto->child_count) {
            depth--;
            continue;
        }
        const vm_proto *child = path[depth].proto->children[path[depth].next++];
        if (++depth == MAX_NESTED_FUNCTIONS)
            return;
        put(namer, child, ORDINAL, ++ordinal);
        path[depth].proto = child;
        path[depth].next = 0;
    }
}

static bool renew_known(void *context, vms_map_entry *entry) {
    (void)context;
    if (entry->subkey == ID)
        vms_fn_renew((vms_fn)entry->value);
    return true;
}

void vml_namer_renew(vml_namer *namer) {
    pthread_mutex_lock(&namer->lock);
    vms_map_visit(&namer->known, renew_known, NULL);
    pthread_mutex_unlock(&namer->lock);
}

vml_script vml_namer_script(vml_namer *namer, const vm_proto *proto) {
    vml_script script = {.source = "=?",
                         .lessee = namer->lessee,
                         .source_length = 2,
                         .line = proto->line,
                         .last_line = proto->last_line,
                         .parameters = proto->parameters,
                         .ordinal = (unsigned)get(namer, proto, ORDINAL)};
    if (proto->source)
        script.source = vm_text(proto->source, &script.source_length);
    return script;
}

void vml_namer_share(vml_namer *namer, const void *code, uint64_t fn) {
    uint64_t old = put(namer, code, ID, fn);
    if (fn & VML_PROVISIONAL)
        namer->has_new_provisional = namer->wants_owner = true;
    if (!(old & VML_PROVISIONAL) || !(vms_fn)fn || (vms_fn)old == (vms_fn)fn)
        return;
    vms_fn_info info = vms_fn_get((vms_fn)fn);
    vms_fn_describe((vms_fn)old, info.name, info.file, info.line);
}

uint64_t vml_namer_known(vml_namer *namer, const void *code) { return get(namer, code, ID); }

bool vml_namer_is_provisional(vml_namer *namer, const void *code) {
    return get(namer, code, ID) & VML_PROVISIONAL;
}

static bool can_read(const void *address) {
    char byte;
    return vms_read(&byte, address, 1);
}

/* Samples are named before each sweep, so their code is alive. A frame that was half made may still
 * have pointed to anything. */
static bool is_prototype(const void *code) {
    vm_proto proto;
    return vms_read(&proto, code, sizeof proto) && proto.tag == VM_TAG_PROTO &&
           can_read(proto.code) && (!proto.source || can_read(proto.source)) &&
           (!proto.line_count || can_read(proto.lines));
}

void vml_namer_notice_load(vml_namer *namer, const vm_proto *proto, vms_map *read_for,
                           vml_scripts *scripts) {
    vml_script script = vml_namer_script(namer, proto);
    uintptr_t source = vml_source_key(script.source, script.source_length);
    uint64_t load = get(namer, proto, ORDINAL) >> 32;
    if (script.source[0] != '@' || load <= vms_map_get(read_for, source, 0))
        return;
    if (read_for->count >= MAX_SOURCES)
        vms_map_clear(read_for);
    vms_map_put(read_for, source, 0, load);
    vml_scripts_forget(scripts, &script);
}

static uint64_t name_proto(vml_namer *namer, const vm_proto *proto) {
    vml_script script = vml_namer_script(namer, proto);
    if (strcmp(script.source, VML_OWN_SOURCE) == 0)
        return VML_HIDDEN;
    vml_namer_notice_load(namer, proto, &namer->read_for, &namer->scripts);
    vms_fn fn = vml_script_fn(&namer->scripts, &script, NULL, NULL);
    return vml_script_has_source(&namer->scripts, &script) ? fn : fn | VML_PROVISIONAL;
}

static uint64_t name_native(vml_natives *natives, const void *code) {
    if (vml_is_module_function((lua_CFunction)code))
        return VML_HIDDEN;
    vms_fn fn = vml_native_exported_fn(natives, (uintptr_t)code);
    vms_fn_runs_at(fn, (uintptr_t)code);
    return fn ? fn : vms_fn_from_symbol(code) | VML_PROVISIONAL;
}

static uint64_t name_code(vml_namer *namer, vml_natives *natives, const vml_walked *frame) {
    if (frame->pc && !is_prototype(frame->code))
        return 0;
    uint64_t fn = frame->pc ? name_proto(namer, frame->code) : name_native(natives, frame->code);
    pthread_mutex_lock(&namer->lock);
    uint64_t owners = vms_map_get(&namer->known, (uintptr_t)frame->code, ID);
    if (!owners)
        vms_map_put(&namer->known, (uintptr_t)frame->code, ID, fn);
    pthread_mutex_unlock(&namer->lock);
    if (!owners && (fn & VML_PROVISIONAL))
        namer->has_new_provisional = true;
    return owners ? owners : fn;
}

/* 0 for a frame that is left out. */
static vms_fn fn_of(vml_namer *namer, vml_natives *natives, const vml_walked *frame) {
    uint64_t fn = get(namer, frame->code, ID);
    if (!fn)
        fn = name_code(namer, natives, frame);
    if (fn & VML_PROVISIONAL)
        namer->wants_owner = true;
    return (vms_fn)fn;
}

vms_location vml_namer_locate(vml_namer *namer, vml_natives *natives, const vml_walked *frame) {
    vms_location location = {.fn = fn_of(namer, natives, frame)};
    const vm_proto *proto = frame->code;
    if (location.fn && frame->pc)
        location.line = (uint32_t)vm_line(proto, frame->pc - (frame->pc > proto->code));
    return location;
}
