/* The frames of another process's Lua coroutines. */
#include <lua/dump/exports.h>
#include <lua/dump/names.h>
#include <lua/dump/vm.h>
#include <stdlib.h>

#include "values.h"

enum { LONGEST_CODE = 1 << 22, LAST_LINE = 1 << 29 };

static void *copy_of(const void *array, int count, size_t item_size) {
    void *copy = count >= 0 && count <= LONGEST_CODE ? malloc(count * item_size + 1) : NULL;
    if (copy && (!count || vmd_read(copy, array, count * item_size)))
        return copy;
    free(copy);
    return NULL;
}

/* vm_line trusts its tables, so it is given checked copies. */
static uint32_t line_before(vm_proto proto, const vm_instruction *pc) {
    size_t index = ((uintptr_t)pc - (uintptr_t)proto.code) / sizeof *pc;
    if (index > (size_t)proto.line_count || (unsigned)proto.line > LAST_LINE)
        return 0;
    void *lines = copy_of(proto.lines, proto.line_count, sizeof *proto.lines);
    proto.lines = lines;
#if LUA_VERSION_NUM >= 504
    vm_line_anchor *anchors = copy_of(proto.anchors, proto.anchor_count, sizeof *anchors);
    proto.anchors = anchors;
    for (int i = 0; anchors && i < proto.anchor_count; i++)
        if (anchors[i].index < 0 || (unsigned)anchors[i].line > LAST_LINE)
            proto.lines = NULL;
    proto.lines = anchors ? proto.lines : NULL;
#endif
    int line = vm_line(&proto, (const vm_instruction *)((uintptr_t)pc - (index ? sizeof *pc : 0)));
#if LUA_VERSION_NUM >= 504
    free(anchors);
#endif
    free(lines);
    return line > 0 ? (uint32_t)line : 0;
}

static bool describe_script(uintptr_t state, uintptr_t code, const vm_instruction *pc,
                            vmd_frame *frame) {
    vm_proto proto;
    if (!VMD_READ(proto, code) || proto.tag != VM_TAG_PROTO ||
        (uintptr_t)pc - (uintptr_t)proto.code > (size_t)proto.code_count * sizeof *pc)
        return false;
    script_function function = {.identity = code,
                                .first_line = proto.line,
                                .last_line = proto.last_line,
                                .parameters = proto.parameters};
    function.source = text_of((uintptr_t)proto.source, &function.source_length);
    *frame = names_of_script(state, &function);
    frame->file = function.source && frame->file ? frame->file : "?";
    frame->line = line_before(proto, pc);
    return true;
}

static const char *name_of_native(uintptr_t state, uintptr_t code, const vm_value *function) {
    const char *name = exports_name_of(state, code);
    vm_value upvalue;
    VMD_READ(upvalue, (uintptr_t)function->pointer + sizeof(vm_closure));
    if (!name && (uintptr_t)function->pointer != code &&
        (upvalue.tag & VM_TAG_MASK) == LUA_TTHREAD && vm_machine_frame((uintptr_t)upvalue.pointer))
        return "(wrapped coroutine)";
    return name ? name : vmd->function_name(vmd, code);
}

/* Sets `address` to that of the caller. False at the bottom, which is no function's. */
static bool read_call(const vm_thread *coroutine, uintptr_t *address, vm_call *call) {
#if LUA_VERSION_NUM == 501
    if (*address <= (uintptr_t)coroutine->first_call)
        return false;
    VMD_READ(*call, *address);
    call->pc = *address == (uintptr_t)coroutine->call ? coroutine->pc : call->pc;
    *address -= sizeof *call;
    return true;
#else
    (void)coroutine;
    bool is_read = vmd_read(call, (const void *)*address, offsetof(vm_call, pc) + sizeof call->pc);
    *address = (uintptr_t)call->previous;
    return *address || !is_read;
#endif
}

bool vm_push_frames(uintptr_t address, const vmd_os_thread *thread, const char **caveat) {
    vm_thread coroutine;
    uintptr_t state = vm_state_of(address);
    if (!state || !VMD_READ(coroutine, address))
        return false;
    vm_call call;
    uintptr_t at = (uintptr_t)coroutine.call;
    for (int depth = 0; read_call(&coroutine, &at, &call); depth++) {
        vm_value function;
        vmd_frame frame = {0};
        bool is_script;
        uintptr_t slot = (uintptr_t)call.function;
#if LUA_VERSION_NUM == 502 || LUA_VERSION_NUM == 503
        /* A frame that yields puts its function's offset aside. */
        if (!depth && vm_is_suspended(address))
            slot = (uintptr_t)coroutine.stack +
                   vmd_word((uintptr_t)coroutine.call, LUA_VERSION_NUM == 502 ? 40 : 56);
#endif
        VMD_READ(function, slot);
        uintptr_t code = code_of(&function, &is_script);
        if (!code || (is_script ? !describe_script(state, code, call.pc, &frame)
                                : !(frame.name = name_of_native(state, code, &function))))
            return false;
        if (LUA_VERSION_NUM >= 504 && thread && is_script && !depth)
            *caveat = "Lua stores the innermost line only at some steps, so it may be behind";
        /* The `lua` command calls the script from a C function, which a profile leaves out too. */
        if (!is_script && address == state && depth && !exports_name_of(state, code) &&
            !read_call(&coroutine, &(uintptr_t){at}, &call))
            break;
        if (!vmd_push(frame))
            break;
    }
    return true;
}
