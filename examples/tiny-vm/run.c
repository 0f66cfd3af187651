/* The interpreter. */
#include <stdatomic.h>
#include <stdio.h>

#include "vm.h"

static void push(fiber *self, value pushed) {
    if (self->height == MOST_VALUES)
        fail("too many", "values");
    self->values[self->height++] = pushed;
}

static value pop(fiber *self) {
    if (!self->height)
        fail("too few", "values");
    return self->values[--self->height];
}

static double number_of(value operand) {
    if (operand.type != INTEGER && operand.type != REAL)
        fail("not a number:", type_name(operand.type));
    return operand.type == REAL ? operand.real : (double)operand.integer;
}

vms_fn profile_id_of(const machine *vm, word *named) {
    if (!named->profile_id)
        named->profile_id = vms_fn_intern(VMS_KIND_SCRIPT, named->name, vm->file, named->line);
    return named->profile_id;
}

static void enter(machine *vm, word *callee) {
    fiber *self = vm->running;
    if (self->depth == MOST_FRAMES)
        fail("too deep in", callee->name);
    vms_fn fn = profile_id_of(vm, callee);
    count_call(vm, callee);
    self->frames[self->depth] = (frame){.word = callee, .at = callee->code, .tier = callee->tier};
    /* A sample may land at any instruction, and must not see the frame before it is whole. */
    atomic_signal_fence(memory_order_release);
    self->depth++;
    vms_enter(vm->thread, fn, callee->tier, self->depth);
}

static void leave(machine *vm, fiber *self) {
    vms_exit(vm->thread, self->depth);
    if (--self->depth)
        self->frames[self->depth - 1].at++;
}

static void add(machine *vm, fiber *self, frame *top) {
    value right = pop(self), left = pop(self);
    bool are_integers = left.type == INTEGER && right.type == INTEGER;
    if (top->at->op == OP_ADD_INTEGERS && !are_integers)
        deoptimise(vm, top);
    else if (top->at->op == OP_ADD)
        observe_operand(top->word, top->at, are_integers ? INTEGER : REAL);
    if (are_integers)
        push(self, (value){INTEGER,
                           .integer = (int64_t)((uint64_t)left.integer + (uint64_t)right.integer)});
    else
        push(self, (value){REAL, .real = number_of(left) + number_of(right)});
}

static void execute(machine *vm, fiber *self, frame *top) {
    instruction *at = top->at;
    switch (at->op) {
    case OP_PUSH:
        push(self, at->constant);
        break;
    case OP_DUP: {
        value copied = pop(self);
        push(self, copied);
        push(self, copied);
        break;
    }
    case OP_ADD:
    case OP_ADD_INTEGERS:
        add(vm, self, top);
        break;
    case OP_SIZE: {
        value_type type = pop(self).type;
        look_up_method(at, type);
        push(self, (value){INTEGER, .integer = type == CELL ? sizeof(cell) : sizeof(value)});
        break;
    }
    case OP_BOX: {
        cell *box = new_cell(vm);
        box->content = pop(self);
        push(self, (value){CELL, .cell = box});
        break;
    }
    case OP_PRINT:
        printf("%.15g\n", number_of(pop(self)));
        break;
    case OP_DO:
        top->turns_left = pop(self).integer;
        top->loop = at;
        break;
    case OP_LOOP:
        top->at = --top->turns_left > 0 ? top->loop : at;
        break;
    case OP_NAP:
        self->wake_ns = vms_now_ns() + (uint64_t)pop(self).integer * 1000000;
        break;
    case OP_LOCK:
        take_lock(vm);
        break;
    case OP_UNLOCK:
        release_lock();
        break;
    case OP_SPAWN:
        start_fiber(vm, &vm->words[at->word]);
        break;
    case OP_THREAD:
        start_thread(vm, at->word);
        break;
    default:
        pop(self);
    }
}

void resume(machine *vm) {
    fiber *self = vm->running;
    self->wake_ns = 0;
    if (self->depth)
        self->frames[self->depth - 1].at++;
    else
        enter(vm, self->entry);
    while (self->depth) {
        if (__atomic_load_n(&vm->wants_sample, __ATOMIC_RELAXED))
            take_sample(vm);
        frame *top = &self->frames[self->depth - 1];
        if (top->at->op == OP_CALL) {
            enter(vm, &vm->words[top->at->word]);
        } else if (top->at->op == OP_RETURN) {
            leave(vm, self);
        } else {
            execute(vm, self, top);
            if (self->wake_ns)
                return;
            top->at++;
        }
    }
}
