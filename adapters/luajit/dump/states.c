#include "states.h"

#include <lua/dump/exports.h>

enum {
    WORD = sizeof(uintptr_t),
    SEARCHED_BYTES = 4096,
    NODE_SIZE = 3 * WORD,
    UPVALUE_SIZE = 6 * WORD,
    LONGEST_KEY = 160,
    C_HEADER = 6 /* From the first opcode that starts a function. */
};

struct vmj_layout vmj_layout;

static bool has_type(uintptr_t object, vmj_type type) {
    uint8_t found;
    return VMD_READ(found, object + offsetof(vmj_object, type)) && found == type;
}

/* vmj_execution is known by its two instructions for C functions, whose one operand is
 * LUA_MINSTACK. */
static bool find_execution(uintptr_t global) {
    for (size_t at = sizeof(vmj_global); at < SEARCHED_BYTES; at += WORD) {
        vmj_instruction codes[2];
        VMD_READ(codes, global + at + offsetof(vmj_execution, c_function_code));
        if (codes[0] >> 8 != LUA_MINSTACK || codes[1] >> 8 != LUA_MINSTACK)
            continue;
        vmj_layout.execution_offset = at;
        vmj_layout.op_c_function = vmj_op(codes[0]);
        vmj_layout.op_function = vmj_layout.op_c_function - C_HEADER;
        vmj_layout.op_jump = vmj_layout.op_function - 1;
        return true;
    }
    return false;
}

/* The registry is just before the head of the list of upvalues, which is just before vmj_execution.
 * Newer releases have one more word there. */
uintptr_t vm_registry(uintptr_t state) {
    uintptr_t global = global_of(state);
    for (ptrdiff_t words = 1; words <= 2 && find_execution(global); words++) {
        vmj_value value =
            vmd_word(global + vmj_layout.execution_offset, -UPVALUE_SIZE - words * WORD);
        if (vmj_holds(value, VMJ_TABLE) && has_type((uintptr_t)vmj_pointer(value), VMJ_TABLE))
            return (uintptr_t)vmj_pointer(value);
    }
    return 0;
}

/* A closed state may still be in freed memory, but its list of objects has been emptied. */
uintptr_t vm_state_of(uintptr_t coroutine) {
    if (!has_type(coroutine, VMJ_COROUTINE))
        return 0;
    uintptr_t global = global_of(coroutine), main = VMD_FIELD(global, vmj_global, main);
    return has_type(main, VMJ_COROUTINE) && global_of(main) == global && vm_registry(main) &&
                   vm_first_object(main) != main
               ? main
               : 0;
}

/* The global state follows its main coroutine. */
void vm_find_states(void *states, uintptr_t address, const uintptr_t *words, size_t count) {
    uintptr_t start = address - offsetof(vmj_coroutine, global);
    for (size_t i = 0; i < count; i++, start += WORD)
        if (words[i] - start - sizeof(vmj_coroutine) < sizeof(vmj_coroutine) &&
            vm_state_of(start) == start)
            VMD_ADD(states, uintptr_t) = start;
}

uintptr_t vm_first_object(uintptr_t state) {
    return VMD_FIELD(global_of(state), vmj_global, objects);
}

static uint8_t status_of(uintptr_t coroutine) {
    return (uint8_t)VMD_FIELD(coroutine, vmj_coroutine, status);
}

bool vm_is_suspended(uintptr_t coroutine) { return status_of(coroutine) == LUA_YIELD; }

bool vm_has_failed(uintptr_t coroutine) { return status_of(coroutine) > LUA_YIELD; }

uintptr_t vm_machine_frame(uintptr_t coroutine) {
    return VMD_FIELD(coroutine, vmj_coroutine, c_frame) & ~(uintptr_t)3;
}

uintptr_t vm_running(uintptr_t state) {
    return states_measure(state)
               ? VMD_FIELD(global_of(state) + vmj_layout.execution_offset, vmj_execution, running)
               : 0;
}

uintptr_t identity_of(const vmj_function *copy) {
    if (copy->builtin == VMJ_LUA_FUNCTION)
        return (uintptr_t)copy->code - sizeof(vmj_prototype);
    return copy->builtin == VMJ_C_FUNCTION ? (uintptr_t)copy->address : copy->builtin;
}

void vm_fields(uintptr_t address, vmd_list *fields) {
    vmj_table table;
    struct {
        vmj_value value, key;
    } node;
    if (!VMD_READ(table, address) || table.type != VMJ_TABLE)
        return;
    for (size_t i = 0; i <= table.node_mask && i < VM_MOST_FIELDS &&
                       VMD_READ(node, (uintptr_t)table.nodes + i * NODE_SIZE);
         i++) {
        vm_field field = {0};
        vmj_function function;
        vmj_string key;
        if (vmj_holds(node.value, VMJ_TABLE))
            field.table = (uintptr_t)vmj_pointer(node.value);
        else if (vmj_holds(node.value, VMJ_FUNCTION) && VMD_READ(function, vmj_pointer(node.value)))
            field.function = identity_of(&function);
        if ((field.table || field.function) && vmj_holds(node.key, VMJ_STRING) &&
            VMD_READ(key, vmj_pointer(node.key)) && key.length <= LONGEST_KEY &&
            (field.key = vmd_text((uintptr_t)vmj_pointer(node.key) + sizeof key, key.length)))
            VMD_ADD(fields, vm_field) = field;
    }
}

bool states_measure(uintptr_t state) {
    vmj_layout.saved_pc_index = VMS__LUAJIT_SAVED_PC_INDEX;
    vmj_layout.builtin_pcall = (uint8_t)exports_find(state, "pcall");
    vmj_layout.builtin_xpcall = (uint8_t)exports_find(state, "xpcall");
    return find_execution(global_of(state));
}
