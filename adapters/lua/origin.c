#include "origin.h"

#include "../../src/processor/machine.h"

#include <dlfcn.h>

/* The words belong to other functions' frames, and to the gaps between them. */
#define READS_C_STACK __attribute__((no_sanitize("address")))

enum { MAX_AHEAD = 2 };

READS_C_STACK void vml_origin_copy_stack(vml_block *block, const uintptr_t *words) {
    for (int i = 0; i < VML_WORDS; i++)
        block->words[i] = ((const volatile uintptr_t *)words)[i];
}

READS_C_STACK static const vm_instruction *
instruction_at(vml_pc_place place, const uintptr_t *words, const vm_proto *proto, int tag) {
    uintptr_t offset = words[place.word] - (uintptr_t)proto->code;
    uintptr_t index = offset / sizeof *proto->code - (uintptr_t)place.ahead;
    if (!place.found || offset % sizeof *proto->code || index >= (uintptr_t)proto->code_count)
        return NULL;
    int opcode = tag == LUA_TTABLE ? VM_OP_NEWTABLE : VM_OP_CLOSURE;
    return vm_opcode(proto->code[index]) == opcode ? &proto->code[index] : NULL;
}

const vm_instruction *vml_origin_instruction(const vml_origins *origins, const uintptr_t *words,
                                             const vm_proto *proto, int tag) {
    return instruction_at(tag == LUA_TTABLE ? origins->table : origins->closure, words, proto, tag);
}

static bool explains(vml_pc_place place, const vm_proto *proto, const vml_site *site) {
    const vm_instruction *found =
        site->block ? instruction_at(place, site->block->words, proto, site->tag) : NULL;
    return found && vm_line(proto, found) == site->line;
}

static vml_pc_place find_pc(const vm_proto *proto, const vml_site *sites, size_t count, int tag) {
    for (int word = 0; word < VML_WORDS; word++) {
        for (int ahead = 0; ahead <= MAX_AHEAD; ahead++) {
            vml_pc_place place = {true, word, ahead};
            for (size_t i = 0; i < count && place.found; i++)
                place.found = sites[i].tag != tag || explains(place, proto, &sites[i]);
            if (place.found)
                return place;
        }
    }
    return (vml_pc_place){0};
}

static const bool saves_before_tables = LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503;
static const bool saves_before_closures = LUA_VERSION_NUM > 501;

void vml_origins_learn_lines(vml_origins *origins, const vm_proto *proto, const vml_site *sites,
                             size_t count) {
    if (!saves_before_tables)
        origins->table = find_pc(proto, sites, count, LUA_TTABLE);
    if (!saves_before_closures)
        origins->closure = find_pc(proto, sites, count, LUA_TFUNCTION);
}

bool vml_origins_give_lines(const vml_origins *origins) {
    return (saves_before_tables || origins->table.found) &&
           (saves_before_closures || (origins->closure.found && origins->maker_count));
}

READS_C_STACK int vml_origin_tag(const vml_origins *origins, const uintptr_t *words) {
    uintptr_t maker = vms__code_address(words[origins->maker_word]);
    for (int i = 0; i < origins->maker_count; i++)
        if (origins->makers[i] == maker)
            return origins->maker_tags[i];
    return 0;
}

static bool is_in_lua(uintptr_t address) {
    Dl_info own, lua;
    return dladdr((void *)address, &own) && dladdr((void *)lua_gettop, &lua) &&
           own.dli_fbase == lua.dli_fbase;
}

/* Whether the word at origins->maker_word tells every block's type. */
static bool word_tells_types(vml_origins *origins, const vml_block *blocks, size_t count) {
    origins->maker_count = 0;
    for (const vml_block *block = blocks; block < blocks + count; block++) {
        if (block->tag <= 0 || vml_origin_tag(origins, block->words))
            continue;
        uintptr_t maker = vms__code_address(block->words[origins->maker_word]);
        if (origins->maker_count == VML_MAX_MAKERS || !is_in_lua(maker))
            return false;
        origins->makers[origins->maker_count] = maker;
        origins->maker_tags[origins->maker_count++] = block->tag;
    }
    for (const vml_block *block = blocks; block < blocks + count; block++)
        if (block->bytes && block->tag >= 0 && vml_origin_tag(origins, block->words) != block->tag)
            return false;
    return true;
}

void vml_origins_learn_types(vml_origins *origins, const vml_block *blocks, size_t count) {
    for (origins->maker_word = 0; origins->maker_word < VML_WORDS; origins->maker_word++)
        if (word_tells_types(origins, blocks, count))
            return;
    origins->maker_word = origins->maker_count = 0;
}
