#include "holders.h"

typedef struct block {
    py_object lock;
    const py_stack *stack;
    const char *function;
} block;

static const char *name_of_callable(py_object callable) {
    if (has_type(callable, "builtin_function_or_method builtin_method"))
        return c_string_at(
            VMD_FIELD(VMD_FIELD(callable, PyCFunctionObject, m_ml), PyMethodDef, ml_name));
    if (has_type(callable, "method_descriptor"))
        return string_of(VMD_FIELD(callable, PyDescrObject, d_name));
    if (has_type(callable, "method"))
        callable = VMD_FIELD(callable, PyMethodObject, im_func);
    return has_type(callable, "function")
               ? string_of(VMD_FIELD(callable, PyFunctionObject, func_name))
               : NULL;
}

/* From 3.14 the method is not bound, and its object is in the next slot. */
static py_object manager_at(const read_frame *frame, int slot) {
    py_object callable = frames_slot(frame, slot);
    if (!vmd_is(name_of_callable(callable), "__exit__ __aexit__"))
        return 0;
    if (has_type(callable, "method"))
        return VMD_FIELD(callable, PyMethodObject, im_self);
    if (has_type(callable, "method_descriptor function"))
        return PYTHON_FROM(14) ? frames_slot(frame, slot + 1) : 0;
    return VMD_FIELD(callable, PyCFunctionObject, m_self);
}

static py_object lock_of(py_object manager) {
    return has_type(manager, "Condition") ? attribute_of(manager, "_lock") : manager;
}

/* A stack that waits on a condition is still inside the block, but has given the lock up. */
static void list_blocks(const py_stack *stack, vmd_list *blocks) {
    py_object given_up = 0;
    VMD_EACH(read_frame, frame, &stack->frames) {
        if (vmd_is(frame->shown.name, "Condition.wait"))
            given_up = attribute_of(frames_self(frame), "_lock");
        for (int i = frames_live_values(frame); i-- > 0;) {
            py_object lock = lock_of(manager_at(frame, frame->local_count + i));
            if (lock != given_up && base_named(lock, "_thread.lock Lock"))
                VMD_ADD(blocks, block) = (block){lock, stack, frame->shown.name};
        }
    }
}

static const block *only_block_of(const vmd_list *blocks, py_object lock) {
    const block *found = NULL;
    VMD_EACH(block, each, blocks) {
        if (each->lock == lock && found)
            return NULL;
        if (each->lock == lock)
            found = each;
    }
    return found;
}

void holders_derive(const vmd_list *stacks) {
    vmd_list blocks = {0};
    bool is_listed = false;
    VMD_EACH(py_stack, waiter, stacks) {
        vmd_wait *wait = &waiter->shown.wait;
        if (wait->kind != VMD_WAIT_LOCK || !wait->object || waiter->others.count)
            continue;
        if (!is_listed)
            VMD_EACH(py_stack, each, stacks)
                list_blocks(each, &blocks);
        is_listed = true;
        const block *found = only_block_of(&blocks, wait->object);
        if (found) {
            VMD_ADD(&waiter->others, uintptr_t) = found->stack->shown.id;
            wait->held_in = found->function;
        }
    }
    free(blocks.items);
}
